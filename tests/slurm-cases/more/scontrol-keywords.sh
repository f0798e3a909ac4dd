# Commands that are short, wrong or lack words.
for words in nosuch show 'show nosuch' 'show job 1 2 3' 'show job abc' 'show jobid=59999999' \
    'show node nosuch' 'show partition nosuch' 'show step 59999999' 'show step 59999999.0' \
    'show reservation nosuch' 'show licenses' 'show federation' 'show topology' \
    'show hostnames' 'sho hostn a[1-2]' 'SHOW HOSTLIST a2,a1,a2' 'show hostlistsorted a2,a10,a1,a2,b' \
    'show hostnames a[1-2]b[3-4]' 'show hostnames=a[08-10],b' \
    hold release requeue requeuehold suspend resume top uhold update delete create write wait_job \
    'hold abc' 'release abc' 'requeue abc' 'suspend abc' 'resume abc' 'top abc' 'uhold 59999999' \
    'release 59999999' 'requeue 59999999' 'requeuehold 59999999' \
    'top 59999999' 'hold 59999999_1' 'requeue 59999999_[1-2]' 'hold 59999998,59999999' 'wait_job 59999999' \
    'write nosuch' 'update nosuch=1' \
    'update JobId=abc Name=x' 'update JobId=59999999' 'update JobName=nosuch TimeLimit=1' \
    'update NodeName=nosuch State=RESUME' 'update NodeName=nosuch State=nosuch' 'update NodeName=nosuch' \
    'delete nosuch' 'delete ReservationName=nosuch' 'create nosuch' \
    'ping now' '-Q show job 59999999' '-Q nosuch' '-Q hold 59999999' --nosuch \
    'pidinfo 1'; do
    echo "== scontrol $words"
    read -ra arguments <<<"$words"
    try scontrol "${arguments[@]}"
done
scontrol ping | sed -E 's/ at [^ ]+/ at <host>/'
echo "== from standard input"
printf 'show hostnames a[1-2]\n!!\n\nnosuch\nquit\nshow hostnames b\n' | try scontrol
