# Long options may be shortened while they stay unambiguous.
held a --job short --ntasks-per-n 2 --cpus-per-t=2 --mem-per-c 10 --dep singleton --out o
show "$a" JobName NtasksPerN:B:S:C CPUs/Task MinMemoryCPU StdOut
for option in --par --nt=1 --cpus=2 --tim=5 --ex --me=1 --jobid=5 --hold=1 -z -I --time; do
    try sbatch -H --wrap=true "$option"
done
