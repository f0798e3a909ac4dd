# Formats with slips in them, and the formats of times.
submit a -J name -t 90 --begin=2095-01-02T03:04:05 --wrap=true
for format in '' plain '%%|%t%' '%05t|%.t|%.3T|%3T|\t' '%! %t' '%-5t|%t'; do
    try squeue -j "$a" -o "$format"
done
reach "$a" %S 2095-01-02T03:04:05
for times in standard relative '%s' '%d.%m.%Y %H:%M'; do
    SLURM_TIME_FORMAT=$times squeue -h -j "$a" -o '%S|%e'
done
TZ=UTC-9 squeue -h -j "$a" -o %S
