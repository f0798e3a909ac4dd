# A step takes its job's counts, unless it is given its own.
# shellcheck disable=SC2016
script task 'echo $SLURM_PROCID/$SLURM_NTASKS on $SLURM_CPUS_ON_NODE'
script steps 'for options; do echo "srun $options:" $(srun $options ./task 2>&1 | sort); done'
# norm would take the -n1 below for a node of that name.
inside() { echo "in $*" && submit a -W -o out "${@:1:2}" steps "${@:3}" && NODE='' norm <out; }
inside -N1 -n2 '' -n1 '-n1 --exact' '-n1 --exclusive' -n3 '-n3 -O' -N2 '-r1 -n1' '-p nope' \
    --ntasks-per-node=1 --ntasks-per-node=4
inside -N1 -n2 "--exclude=$NODE" | norm
inside -N1 --ntasks-per-node=2 '' -n1
inside -N1 -c2 '' -c1 -c2 -c4 -n2
