# Directives as people really type them, and those of PBS.
# shellcheck disable=SC2016,SC1003
accepted() { script job "${@:2}" true && submit a -H ./job && read -ra keys <<<"$1" && show "$a" "${keys[@]}"; }
refused() { script job "$@" true && try sbatch -H job; }
accepted 'JobName Command' '#SBATCH-Jtight'
accepted JobName $'#SBATCH\t-J\ttabs'
accepted JobName '# SBATCH -J a' '#sbatch -J b' '##SBATCH -J c' ' #SBATCH -J d'
accepted JobName '#SBATCH -J=x'
accepted 'JobName CPUs/Task' '#SBATCH -J x \' '#SBATCH -c 2'
accepted JobName '#SBATCH -Q'
accepted 'JobName TimeLimit NumTasks' '#PBS -N pbs' '#PBS -l walltime=1:00:00' '#PBS -l nodes=1:ppn=2'
refused '#SBATCH -J x y'
refused '#SBATCH --job-name = x'
refused "#SBATCH -J it's"
refused '#SBATCH -c $N'
refused '#SBATCH –c 2'
refused '#SBATCH --bad'
refused '#SBATCH --mem=1' '#SBATCH --mem-per-cpu=1'
