# Headings, constant fields and slips, none of which depends on the load.
for layout in -l -s -N -Nl -R -Rl; do sinfo -p no-such-partition $layout | tail -n 1 | sed 's/$/$/'; done
sinfo -p no-such-partition -o %all
sinfo -o '%s|%r|%h|%g|%L|%S|%B|%E|%H|%u|%G|%f|%d|%w'
sinfo -O 'available:8,TIME:.12,nodes:|,cpus:'
sinfo -h -n no-such-node -o '%a %D %t %F %C [%N]%P' | part
SINFO_FORMAT=%D sinfo
SINFO_PARTITION=no-such-partition sinfo -h
try sinfo -h -o '%q %D'
try sinfo -h -O nosuch,nodes:3
try sinfo -t nosuch
try sinfo -l -o %D
try sinfo -i 0
try sinfo -T
try sinfo --nosuch
