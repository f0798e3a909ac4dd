# What `gangway choose` and its page know. docs/choosing.md explains the format.
#
# To correct a fact, change its one line, or add one, and open a pull request. Each fact needs a source.
# A fact that is absent is unknown. It never means "no". `scripts/build-chooser` checks this file.
schema: 1
collected: "2026-12-25"
notice: "The facts are model-collected from the cited sources, and no person or vendor has reviewed them. Only Gangway's were tested, by its own tests. Unknown often means merely undocumented. Each fact is judged alone, and its note may limit it to one cloud or edition. This comparison is part of Gangway, and lists are in alphabetical order."

facts:
  short_tasks: {label: "Short tasks", meaning: "Suits tasks that last seconds."}
  submit_rate: {label: "Submission rate", unit: "per second", meaning: "A published sustained rate. The figures measure different things: read the notes, and do not rank by them."}
  windows_compute: {label: "Windows nodes", meaning: "Jobs run on Windows."}
  windows_controller: {label: "Windows controller", meaning: "The central scheduler runs on Windows.", may_not_apply: true}
  arch_x86_64: {label: "x86-64", meaning: "Supported or released for that processor."}
  arch_arm64: {label: "arm64", meaning: "Supported or released for that processor."}
  arch_riscv64: {label: "RISC-V", meaning: "Supported or released for that processor."}
  gpu_nvidia: {label: "NVIDIA GPUs", meaning: "Schedules that vendor's GPUs, and the source names the vendor."}
  gpu_amd: {label: "AMD GPUs", meaning: "Schedules that vendor's GPUs, and the source names the vendor."}
  fpga: {label: "Other accelerators", meaning: "Schedules FPGAs or generic accelerators. Such a mechanism may also serve AMD GPUs where those are unknown."}
  containers: {label: "Containers", meaning: "A documented way to run jobs in containers, built in or called by the job."}
  runs_on_on_prem: {label: "On premises", meaning: "Documented use there."}
  runs_on_aws: {label: "On AWS", meaning: "Documented use there."}
  runs_on_azure: {label: "On Azure", meaning: "Documented use there."}
  runs_on_gcp: {label: "On Google Cloud", meaning: "Documented use there."}
  runs_on_other_cloud: {label: "On other clouds", meaning: "Documented use there."}
  runs_on_hybrid: {label: "Hybrid", meaning: "One deployment spans own machines and a cloud, or several clouds."}
  cloud_orchestration: {label: "Cloud orchestration", meaning: "Adds and removes cloud machines as demand changes."}
  managed_service: {label: "Managed service", meaning: "Someone, not always the maker, operates it as a service. It may be on one cloud only."}
  data_aware: {label: "Data awareness", meaning: "Plans jobs around their input data. Plain staging or a locality hint is partial."}
  gang_scheduling: {label: "Gang scheduling", meaning: "A multi-node job gets all its resources or waits. Not time slicing."}
  backfill: {label: "Backfill", meaning: "Later jobs start early when that does not delay a reserved job."}
  fair_share: {label: "Fair share", meaning: "Balances use between users, groups or queues."}
  kubernetes_native: {label: "Kubernetes", meaning: "Built to schedule work on Kubernetes. An optional integration is partial."}

# An answer needs every fact in `needs`. `also` has other ways to type it.
questions:
  - id: task_duration
    asks: "How long does a usual task run?"
    answers:
      seconds_to_minutes: {label: "Seconds to minutes", needs: [short_tasks], also: [seconds]}
      minutes_to_hours: {label: "Minutes to hours", also: [hours]}
  - id: submit_rate
    asks: "How many tasks arrive per second?"
    answers:
      under_500: {label: "Under 500"}
      500_to_1000: {label: "500 to 1,000", needs: [submit_rate], at_least: 500, also: [500_1000]}
      over_1000: {label: "Over 1,000", needs: [submit_rate], above: 1000}
  - id: windows
    asks: "Where is Windows needed?"
    answers:
      "no": {label: "Nowhere", also: ["n", "false", none]}
      compute: {label: "On compute nodes", needs: [windows_compute]}
      compute_and_controller: {label: "On nodes and the controller", needs: [windows_compute, windows_controller], also: [both]}
  - id: arch
    asks: "Which processors?"
    several: true
    answers:
      x86_64: {label: "x86-64", needs: [arch_x86_64], also: [amd64, x64]}
      arm64: {label: "arm64", needs: [arch_arm64], also: [aarch64]}
      riscv64: {label: "RISC-V", needs: [arch_riscv64], also: [riscv]}
  - id: gpu
    asks: "Which GPUs?"
    answers:
      "no": {label: "None", also: ["n", "false"]}
      nvidia: {label: "NVIDIA", needs: [gpu_nvidia]}
      amd: {label: "AMD", needs: [gpu_amd]}
      nvidia_and_amd: {label: "Both", needs: [gpu_nvidia, gpu_amd], also: [amd_and_nvidia]}
  - id: accelerators
    asks: "FPGAs or other accelerators?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [fpga], also: ["y", "true"]}
  - id: containers
    asks: "Do jobs run in containers?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [containers], also: ["y", "true"]}
  - id: location
    asks: "Where do scheduler and nodes run?"
    answers:
      on_prem: {label: "On premises", needs: [runs_on_on_prem], also: [onprem, on_premise]}
      aws: {label: "AWS", needs: [runs_on_aws]}
      azure: {label: "Azure", needs: [runs_on_azure]}
      gcp: {label: "Google Cloud", needs: [runs_on_gcp], also: [google]}
      other_cloud: {label: "Another cloud", needs: [runs_on_other_cloud]}
      hybrid: {label: "Hybrid", needs: [runs_on_hybrid]}
  - id: cloud_orchestration
    asks: "Should it start and stop cloud machines?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [cloud_orchestration], also: ["y", "true"]}
  - id: managed_service
    asks: "Should a provider operate it?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [managed_service], also: ["y", "true"]}
  - id: data_aware
    asks: "Should scheduling take data into account?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [data_aware], also: ["y", "true"]}
  - id: gang_scheduling
    asks: "Must a job on several nodes start all at once (gang scheduling)?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [gang_scheduling], also: ["y", "true"]}
  - id: backfill
    asks: "Should small jobs fill gaps without delaying large ones (backfill)?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [backfill], also: ["y", "true"]}
  - id: fair_share
    asks: "Should use be balanced between users or groups (fair share)?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [fair_share], also: ["y", "true"]}
  - id: kubernetes_native
    asks: "Must it schedule work on Kubernetes?"
    answers:
      "no": {label: "No", also: ["n", "false"]}
      "yes": {label: "Yes", needs: [kubernetes_native], also: ["y", "true"]}

schedulers:
  - id: slurm
    name: "Slurm"
    licence: "GPL-2.0-or-later"
    homepage: "https://slurm.schedmd.com/"
    facts:
      short_tasks: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/high_throughput.shtml", note: "Has a guide for running many short jobs; needs tuning."}
      submit_rate: {value: 500, kind: demonstrated, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/high_throughput.shtml", note: "Simple batch jobs executed per second, sustained; bursts go higher."}
      windows_compute: {value: false, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/platforms.shtml", note: "Not on the list of operating systems."}
      windows_controller: {value: false, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/platforms.shtml", note: "Not on the list of operating systems."}
      arch_x86_64: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/platforms.shtml"}
      arch_arm64: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/platforms.shtml"}
      gpu_nvidia: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/platforms.shtml", note: "Detected automatically."}
      gpu_amd: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/platforms.shtml", note: "Detected automatically through RSMI."}
      fpga: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/gres.shtml", note: "As a site-defined generic resource; FPGAs are not named."}
      containers: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/containers.shtml", note: "Built in, for rootless OCI bundles already on the node."}
      runs_on_on_prem: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/overview.shtml"}
      runs_on_aws: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/power_save.shtml"}
      runs_on_azure: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/power_save.shtml"}
      runs_on_gcp: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/power_save.shtml"}
      runs_on_other_cloud: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/power_save.shtml", note: "Any provider with an API, through site scripts."}
      runs_on_hybrid: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/power_save.shtml", note: "Cloud nodes can extend an existing cluster."}
      cloud_orchestration: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/power_save.shtml", note: "Slurm decides when nodes start and stop; the site supplies the scripts that call the provider."}
      managed_service: {value: true, source: "https://docs.aws.amazon.com/pcs/latest/APIReference/Welcome.html", note: "Offered by AWS as Parallel Computing Service, so on AWS."}
      data_aware: {value: partial, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/burst_buffer.shtml", note: "Burst buffer plugins stage data while a job waits."}
      gang_scheduling: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/man/man1/sbatch.1", note: "A multi-node job gets its nodes as one allocation. Slurm itself uses the term for time slicing."}
      backfill: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/sched_config.shtml"}
      fair_share: {value: true, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/fair_tree.shtml"}
      kubernetes_native: {value: partial, source: "https://github.com/SchedMD/slurm/blob/284c3b95f08a/doc/html/slinky.shtml", note: "The separate Slinky projects run Slurm on Kubernetes or as its scheduler."}

  - id: openpbs
    name: "OpenPBS"
    licence: "AGPL-3.0-or-later"
    homepage: "https://www.openpbs.org/"
    facts:
      windows_compute: {value: false, source: "https://github.com/openpbs/openpbs/commit/cb84f18b7", note: "Windows code was deleted as unsupported in 2020, though man pages still mention it."}
      windows_controller: {value: false, source: "https://github.com/openpbs/openpbs/commit/cb84f18b7", note: "Windows code was deleted as unsupported in 2020."}
      arch_x86_64: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/resmom/linux/mom_start.c", note: "In a table of tested platforms in the node daemon."}
      arch_arm64: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/resmom/linux/mom_start.c", note: "In a table of tested platforms in the node daemon (SLES)."}
      gpu_nvidia: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/hooks/cgroups/pbs_cgroups.PY", note: "The cgroups hook finds and assigns them."}
      fpga: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/doc/man1/pbs_resources.7B", note: "Generic accelerator resources; FPGAs are not named."}
      runs_on_on_prem: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/README.md"}
      runs_on_azure: {value: true, source: "https://github.com/Azure/cyclecloud-pbspro/blob/3c176fec0753/README.md", note: "Through Microsoft's CycleCloud."}
      cloud_orchestration: {value: partial, source: "https://github.com/Azure/cyclecloud-pbspro/blob/3c176fec0753/README.md", note: "Microsoft's autoscaling hook, for Azure."}
      data_aware: {value: partial, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/doc/man1/qsub.1B", note: "Stages files in before a job and out after it."}
      gang_scheduling: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/doc/man1/pbs_resources.7B", note: "One select statement requests all chunks of a job."}
      backfill: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/scheduler/pbs_sched_config"}
      fair_share: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/scheduler/pbs_sched_config", note: "Off by default."}

  - id: pbs_professional
    name: "PBS Professional"
    licence: "proprietary"
    homepage: "https://www.altair.com/pbs-professional/"
    facts:
      arch_x86_64: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/resmom/linux/mom_start.c", note: "From the core it shares with OpenPBS."}
      arch_arm64: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/resmom/linux/mom_start.c", note: "From the core it shares with OpenPBS (SLES)."}
      gpu_nvidia: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/src/hooks/cgroups/pbs_cgroups.PY", note: "From the core it shares with OpenPBS."}
      fpga: {value: true, source: "https://www.pbsworks.com/PBSProduct.aspx?n=Altair-PBS-Professional&c=Features", note: "Co-processors and accelerators in general; older, undated product page."}
      runs_on_on_prem: {value: true, source: "https://www.pbsworks.com/PBSProduct.aspx?n=Altair-PBS-Professional&c=Features", note: "Older, undated product page."}
      runs_on_gcp: {value: partial, source: "https://github.com/GoogleCloudPlatform/cluster-toolkit/blob/62c672defc54/community/modules/scheduler/pbspro-server/README.md", note: "Google shipped deployment modules and dropped them in May 2025."}
      data_aware: {value: partial, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/doc/man1/qsub.1B", note: "From the core it shares with OpenPBS: file staging."}
      gang_scheduling: {value: true, source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/doc/man1/pbs_resources.7B", note: "From the core it shares with OpenPBS."}
      backfill: {value: true, source: "https://www.pbsworks.com/PBSProduct.aspx?n=Altair-PBS-Professional&c=Features", note: "Older, undated product page."}
      fair_share: {value: true, source: "https://www.pbsworks.com/PBSProduct.aspx?n=Altair-PBS-Professional&c=Features", note: "Older, undated product page."}
    remarks:
      - {note: "The current manuals were not available, so this entry is thin. Gaps such as Windows, containers and cloud bursting are not evidence against the product."}
      - {note: "It shares its core code with OpenPBS.", source: "https://github.com/openpbs/openpbs/blob/cd7ab5edaf03/LICENSE"}

  - id: htcondor
    name: "HTCondor"
    licence: "Apache-2.0"
    homepage: "https://htcondor.org/"
    facts:
      short_tasks: {value: false, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/users-manual/running-a-job-steps.rst", note: "The manual advises jobs of minutes to hours and warns against seconds."}
      windows_compute: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/platform-specific/microsoft-windows.rst"}
      windows_controller: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/platform-specific/microsoft-windows.rst"}
      arch_x86_64: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/getting-htcondor/from-our-repositories.rst"}
      arch_arm64: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/getting-htcondor/from-our-repositories.rst", note: "Packages for Enterprise Linux and recent Ubuntu."}
      gpu_nvidia: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/man-pages/condor_gpu_discovery.rst"}
      gpu_amd: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/man-pages/condor_gpu_discovery.rst", note: "Detected through HIP."}
      fpga: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/admin-manual/configuration/startd.rst", note: "As a custom machine resource; FPGAs are not named."}
      containers: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/users-manual/choosing-an-htcondor-universe.rst", note: "Built in."}
      runs_on_on_prem: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/overview/htcondors-power.rst"}
      runs_on_aws: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/cloud-computing/introduction-cloud-computing.rst"}
      runs_on_azure: {value: partial, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/grid-computing/grid-universe.rst", note: "The grid universe can start Azure virtual machines; no whole-pool guide was seen."}
      runs_on_gcp: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/cloud-computing/google-cloud-hpc-toolkit.rst", note: "Through Google's toolkit."}
      runs_on_hybrid: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/overview/htcondors-power.rst", note: "Cloud machines can join a local pool for a while."}
      cloud_orchestration: {value: partial, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/cloud-computing/index.rst", note: "The annex tool adds cloud nodes when a user asks; self-scaling pools use Google's toolkit."}
      data_aware: {value: partial, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/admin-manual/configuration/schedd.rst", note: "Keeps common input files on a node for later jobs."}
      gang_scheduling: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/users-manual/env-of-job.rst", note: "Parallel universe, with a dedicated scheduler configured."}
      fair_share: {value: true, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/admin-manual/cm-configuration.rst"}
      kubernetes_native: {value: partial, source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/getting-htcondor/index.rst", note: "A pool can be deployed as pods."}
    remarks:
      - {note: "What HTCondor calls backfill is running volunteer work on idle machines, not the backfill of this catalog.", source: "https://github.com/htcondor/htcondor/blob/7491a145f64a/docs/admin-manual/configuration/startd.rst"}

  - id: lsf
    name: "IBM Spectrum LSF"
    licence: "proprietary"
    homepage: "https://www.ibm.com/products/hpc-workload-management"
    facts:
      windows_compute: {value: true, source: "https://www.ibm.com/docs/sl/SSWRJV_10.1.0/lsf_admin/unix_win_acct_map_about.html", note: "Windows and UNIX hosts can share a cluster."}
      arch_x86_64: {value: true, source: "https://www.ibm.com/docs/en/SSWRJV_10.1.0/lsf_unix_install/lsf_relnotes_masterhost.html"}
      gpu_nvidia: {value: true, source: "https://ibm.com/support/knowledgecenter/SSWRJV_10.1.0/lsf_gpu/lsf_gpu_submit_jobs.html"}
      gpu_amd: {value: true, source: "https://ibm.com/support/knowledgecenter/SSWRJV_10.1.0/lsf_gpu/lsf_gpu_submit_jobs.html", note: "Chosen with the gvendor option."}
      containers: {value: true, source: "https://www.ibm.com/docs/en/SSWRJV_10.1.0/lsf_docker/lsf_docker_config.html", note: "Built in; set per queue or application profile."}
      runs_on_on_prem: {value: true, source: "https://github.com/IBMSpectrumComputing/lsf-hybrid-cloud/blob/46cce888f0e1/README.md"}
      runs_on_aws: {value: true, source: "https://github.com/IBMSpectrumComputing/cloud-provider-plugins/tree/48ad1250fd47/hostProviders", note: "Resource connector plug-in."}
      runs_on_azure: {value: true, source: "https://github.com/IBMSpectrumComputing/cloud-provider-plugins/tree/48ad1250fd47/hostProviders", note: "Resource connector plug-in."}
      runs_on_gcp: {value: true, source: "https://github.com/IBMSpectrumComputing/cloud-provider-plugins/tree/48ad1250fd47/hostProviders", note: "Resource connector plug-in."}
      runs_on_other_cloud: {value: true, source: "https://github.com/IBMSpectrumComputing/cloud-provider-plugins/tree/48ad1250fd47/hostProviders", note: "Plug-ins for IBM Cloud, Oracle and OpenStack."}
      runs_on_hybrid: {value: true, source: "https://github.com/IBMSpectrumComputing/lsf-hybrid-cloud/blob/46cce888f0e1/README.md"}
      cloud_orchestration: {value: true, source: "https://github.com/IBMSpectrumComputing/cloud-provider-plugins/blob/48ad1250fd47/README.md", note: "The resource connector."}
      data_aware: {value: true, source: "https://github.com/ibm-cloud-docs/hpc-ibm-spectrumlsf/blob/2200a1a1e0c8/data-management.md", note: "The Data Manager component moves inputs before nodes are provisioned and avoids repeat transfers."}
      gang_scheduling: {value: true, source: "https://www.ibm.com/support/knowledgecenter/SSWRJV_10.1.0/lsf_admin/backfill.html", note: "A parallel job reserves slots until it has enough to start."}
      backfill: {value: true, source: "https://www.ibm.com/support/knowledgecenter/SSWRJV_10.1.0/lsf_admin/backfill.html", note: "Off by default."}
      fair_share: {value: true, source: "https://www.ibm.com/support/knowledgecenter/SSWRJV_10.1.0/lsf_admin/fairshare_about_lsf.html"}
      kubernetes_native: {value: partial, source: "https://github.com/IBMSpectrumComputing/lsf-kubernetes", note: "An add-on; the scheduler-for-Kubernetes preview was time-limited to July 2020."}
    remarks:
      - {note: "Only parts of the manuals were available, and not the table of supported platforms."}
      - {note: "The installer has a high-throughput template; the job lengths it targets were not confirmed.", source: "https://www.ibm.com/docs/en/spectrum-lsf/10.1.0?topic=linux-planning-your-installation"}
      - {note: "IBM Cloud offers automated deployment of a cluster under your own licence.", source: "https://github.com/ibm-cloud-docs/hpc-ibm-spectrumlsf/blob/2200a1a1e0c8/overview.md"}

  - id: open_cluster_scheduler
    name: "Grid Engine (Open Cluster Scheduler)"
    licence: "SISSL-1.2 AND Apache-2.0"
    homepage: "https://github.com/hpc-gridware/clusterscheduler"
    facts:
      windows_compute: {value: false, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/manual/release-notes/02_os_matrix.md", note: "Not in the support matrix."}
      windows_controller: {value: false, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/manual/release-notes/02_os_matrix.md", note: "Not in the support matrix."}
      arch_x86_64: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/manual/release-notes/02_os_matrix.md"}
      arch_arm64: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/manual/release-notes/02_os_matrix.md"}
      arch_riscv64: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/manual/release-notes/02_os_matrix.md", note: "SUSE Tumbleweed; the controller is available there but outside support contracts."}
      gpu_nvidia: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/man/man5/sge_host_conf.md", note: "Configured by hand as a resource map; the extra NVIDIA tooling is commercial."}
      fpga: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/man/man5/sge_complex.md", note: "Resource maps hand out any named per-host device."}
      containers: {value: true, source: "https://hpc-gridware.com/dont-panic-running-containers-in-gridware-and-open-cluster-scheduler", note: "Jobs call Apptainer, enroot or Podman themselves."}
      runs_on_on_prem: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/manual/release-notes/02_os_matrix.md", note: "Installed on your own hosts."}
      gang_scheduling: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/man/man5/sge_pe.md", note: "Parallel environments."}
      backfill: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/man/man5/sge_sched_conf.md", note: "Needs reservations, which are off by default."}
      fair_share: {value: true, source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/man/man5/sge_sched_conf.md", note: "Share tree policy."}
    remarks:
      - {note: "The manuals also cover the commercial Gridware Cluster Scheduler, which has more features. Other Grid Engine descendants are not covered here.", source: "https://github.com/hpc-gridware/clusterscheduler/blob/9363bbbfe789/doc/markdown/manual/platform-guide/04_comparison.md"}

  - id: flux
    name: "Flux"
    licence: "LGPL-3.0"
    homepage: "https://flux-framework.org/"
    facts:
      short_tasks: {value: true, source: "https://github.com/flux-framework/flux-docs/blob/6a8bdabeceae/faqs.rst", note: "The FAQ advises a nested instance and bulk submission for many quick jobs."}
      arch_x86_64: {value: true, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/README.md"}
      arch_arm64: {value: true, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/README.md", note: "Official container images."}
      gpu_nvidia: {value: true, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/doc/man5/flux-config-exec.rst"}
      gpu_amd: {value: true, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/doc/man5/flux-config-exec.rst"}
      fpga: {value: partial, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/doc/guide/admin_slurm.rst", note: "The resource model can be extended to any type; FPGAs are not named."}
      containers: {value: true, source: "https://github.com/flux-framework/flux-operator/blob/0d75cef855de/docs/getting_started/custom-resource-definition.md", note: "Jobs call a runtime such as Singularity themselves."}
      runs_on_on_prem: {value: true, source: "https://github.com/flux-framework/flux-docs/blob/6a8bdabeceae/guides/learning_guide.rst"}
      runs_on_aws: {value: true, source: "https://github.com/flux-framework/flux-operator/blob/0d75cef855de/docs/deployment/aws.md", note: "Through the Flux Operator on Kubernetes."}
      runs_on_gcp: {value: true, source: "https://github.com/GoogleCloudPlatform/cluster-toolkit/blob/1047080375af/community/examples/flux-framework/README.md", note: "Example cluster in Google's toolkit."}
      gang_scheduling: {value: true, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/doc/man1/flux-batch.rst", note: "A job starts once its resource request is met."}
      backfill: {value: true, source: "https://github.com/flux-framework/flux-sched/blob/fd257f71466e/doc/man5/flux-config-sched-fluxion-qmanager.rst", note: "With the Fluxion scheduler; the core alone is first come, first served."}
      fair_share: {value: true, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/doc/guide/admin_install.rst", note: "With the optional flux-accounting package."}
      kubernetes_native: {value: partial, source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/doc/guide/vendors.rst", note: "The separate Flux Operator runs it inside Kubernetes."}
    remarks:
      - {note: "The project calls the job throughput of one instance similar to that of Slurm, without a figure, and says a restart still kills running jobs.", source: "https://github.com/flux-framework/flux-core/blob/4a5e79f56b85/doc/guide/admin_slurm.rst"}

  - id: hyperqueue
    name: "HyperQueue"
    licence: "MIT"
    homepage: "https://it4innovations.github.io/hyperqueue/"
    facts:
      short_tasks: {value: true, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/faq.md", note: "Reports about 0.1 ms of overhead per task, for tasks grouped into arrays."}
      windows_compute: {value: false, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/faq.md", note: "Linux only."}
      windows_controller: {value: false, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/faq.md", note: "Linux only."}
      arch_x86_64: {value: true, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/installation.md"}
      arch_arm64: {value: true, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/installation.md"}
      gpu_nvidia: {value: true, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/jobs/resources.md"}
      gpu_amd: {value: true, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/jobs/resources.md"}
      fpga: {value: true, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/jobs/resources.md", note: "As an indexed resource; FPGAs are named."}
      runs_on_on_prem: {value: true, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/README.md"}
      gang_scheduling: {value: partial, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/jobs/multinode.md", note: "Multi-node tasks are experimental and take whole nodes."}
      fair_share: {value: false, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/faq.md", note: "Sharing between tenants is outside its scope."}
      kubernetes_native: {value: false, source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/faq.md", note: "One standalone binary with its own server and workers."}
    remarks:
      - {note: "Meant for one user or a trusting group, often inside Slurm or PBS allocations; it does not isolate users.", source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/faq.md"}
      - {note: "Its automatic allocation asks Slurm or PBS for nodes.", source: "https://github.com/It4innovations/hyperqueue/blob/680857bdfa45/docs/deployment/allocation.md"}

  - id: nomad
    name: "Nomad"
    licence: "BUSL-1.1"
    homepage: "https://developer.hashicorp.com/nomad"
    facts:
      windows_compute: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/docs/what-is-nomad.mdx"}
      windows_controller: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/docs/what-is-nomad.mdx", note: "Inferred: one binary serves both roles and runs on Windows."}
      arch_x86_64: {value: true, source: "https://github.com/hashicorp/nomad/blob/aa026cc99cfb/GNUmakefile", note: "Release target."}
      arch_arm64: {value: true, source: "https://github.com/hashicorp/nomad/blob/aa026cc99cfb/GNUmakefile", note: "Release target."}
      gpu_nvidia: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/plugins/devices/nvidia.mdx", note: "Through a device plugin."}
      fpga: {value: true, source: "https://github.com/hashicorp/nomad/blob/aa026cc99cfb/README.md", note: "FPGAs are named, but need a device plugin for the hardware."}
      containers: {value: true, source: "https://github.com/hashicorp/nomad/blob/aa026cc99cfb/README.md", note: "Docker and Podman drivers."}
      runs_on_on_prem: {value: true, source: "https://github.com/hashicorp/nomad/blob/aa026cc99cfb/README.md"}
      runs_on_aws: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/tools/autoscaling/plugins/target/aws-asg.mdx"}
      runs_on_azure: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/tools/autoscaling/plugins/target/azure-vmss.mdx"}
      runs_on_gcp: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/tools/autoscaling/plugins/target/gce-mig.mdx"}
      runs_on_other_cloud: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/tools/autoscaling/plugins/external/index.mdx", note: "Scaling plugins for these come from the community."}
      runs_on_hybrid: {value: true, source: "https://github.com/hashicorp/nomad/blob/aa026cc99cfb/README.md", note: "Federates across regions and clouds."}
      cloud_orchestration: {value: true, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/tools/autoscaling/index.mdx", note: "The maker's separate Nomad Autoscaler."}
      data_aware: {value: partial, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/docs/job-specification/ephemeral_disk.mdx", note: "A replaced task can prefer the node that holds its local data."}
      kubernetes_native: {value: false, source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/docs/what-is-nomad.mdx", note: "A standalone alternative to Kubernetes."}
    remarks:
      - {note: "The maker claims thousands of containers scheduled per second, without an exact figure.", source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/docs/what-is-nomad.mdx"}
      - {note: "Batch jobs are described as lasting from minutes to days.", source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/docs/concepts/scheduling/schedulers.mdx"}
      - {note: "The all_at_once setting does not make a whole job start atomically, despite its name.", source: "https://github.com/hashicorp/nomad/blob/a3b86c697f38/website/content/docs/job-specification/job.mdx"}

  - id: kueue
    name: "Kueue"
    licence: "Apache-2.0"
    homepage: "https://kueue.sigs.k8s.io/"
    facts:
      windows_controller: {value: false, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/Makefile", note: "Controller images are built for Linux only."}
      arch_x86_64: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/Makefile", note: "Image build target."}
      arch_arm64: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/Makefile", note: "Image build target."}
      gpu_nvidia: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/concepts/dynamic_resource_allocation.md"}
      fpga: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/concepts/dynamic_resource_allocation.md", note: "Quota on devices from Dynamic Resource Allocation; FPGAs are named."}
      containers: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/overview/_index.md", note: "All work runs as pods."}
      runs_on_on_prem: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/concepts/multikueue.md"}
      runs_on_aws: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/ecosystem/_index.md"}
      runs_on_azure: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/ecosystem/_index.md"}
      runs_on_gcp: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/ecosystem/_index.md"}
      runs_on_other_cloud: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/ecosystem/_index.md", note: "Oracle and CoreWeave are listed."}
      runs_on_hybrid: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/concepts/multikueue.md", note: "MultiKueue can spill from a local cluster to cloud ones."}
      cloud_orchestration: {value: partial, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/overview/_index.md", note: "Requests capacity from the Kubernetes Cluster Autoscaler."}
      managed_service: {value: partial, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/ecosystem/_index.md", note: "Part of Amazon SageMaker HyperPod task governance."}
      gang_scheduling: {value: partial, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/overview/_index.md", note: "All-or-nothing is enforced with a timeout on pod readiness."}
      backfill: {value: partial, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/concepts/cluster_queue.md", note: "Later jobs may pass a blocked one; no start time is protected."}
      fair_share: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/overview/_index.md"}
      kubernetes_native: {value: true, source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/overview/_index.md"}
    remarks:
      - {note: "Kueue admits jobs against quotas; Kubernetes places and runs the pods.", source: "https://github.com/kubernetes-sigs/kueue/blob/ff69552e79ad/site/content/en/docs/overview/_index.md"}

  - id: volcano
    name: "Volcano"
    licence: "Apache-2.0"
    homepage: "https://volcano.sh/"
    facts:
      short_tasks: {value: partial, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/blog/Volcano-1.14.0-release.md", note: "The batch scheduler works in fixed cycles; a separate one for short-lived work was alpha in 1.14."}
      windows_controller: {value: false, source: "https://github.com/volcano-sh/volcano/blob/ed72c7c815a9/.github/workflows/release.yaml", note: "Release images are built for Linux only."}
      arch_x86_64: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/GettingStarted/Installation.md"}
      arch_arm64: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/GettingStarted/Installation.md"}
      gpu_nvidia: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/Home/Introduction.md"}
      gpu_amd: {value: true, source: "https://github.com/volcano-sh/volcano/blob/ed72c7c815a9/docs/design/resource-strategy-fit-scheduling.md", note: "As a Kubernetes extended resource; from a design document."}
      fpga: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/blog/Volcano-1.12.0-release.md", note: "Through Dynamic Resource Allocation; FPGAs are named."}
      containers: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/Home/Introduction.md", note: "All work runs as pods."}
      runs_on_on_prem: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/blog/ruitian-en.md", note: "From a user's report on the project site."}
      runs_on_aws: {value: true, source: "https://github.com/volcano-sh/volcano/blob/ed72c7c815a9/README.md", note: "Listed use on EKS."}
      runs_on_azure: {value: true, source: "https://github.com/volcano-sh/volcano/blob/ed72c7c815a9/README.md", note: "Listed use on AKS."}
      runs_on_other_cloud: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/Ecosystem/FlinkOnVolcano.md", note: "Huawei Cloud."}
      cloud_orchestration: {value: partial, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/blog/Volcano-1.15.0-release.md", note: "Cooperates with Cluster Autoscaler or Karpenter, which add the nodes."}
      data_aware: {value: partial, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/blog/Volcano-1.14.0-release.md", note: "Volcano Global picks a cluster by data location, given an external plugin."}
      gang_scheduling: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/Home/Introduction.md"}
      fair_share: {value: true, source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/Home/Introduction.md", note: "Dominant resource fairness and queue shares."}
      kubernetes_native: {value: true, source: "https://github.com/volcano-sh/volcano/blob/ed72c7c815a9/README.md"}
    remarks:
      - {note: "Its backfill action places pods that request no resources, which is not the backfill of this catalog.", source: "https://github.com/volcano-sh/website/blob/0ef50ca74346/docs/Scheduler/Actions.md"}

  - id: yunikorn
    name: "Apache YuniKorn"
    licence: "Apache-2.0"
    homepage: "https://yunikorn.apache.org/"
    facts:
      submit_rate: {value: 204, kind: demonstrated, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/performance/evaluate_perf_function_with_kubemark.md", note: "Pods placed per second on 2,000 simulated nodes (115 on 4,000); Kubernetes was the bottleneck."}
      windows_controller: {value: false, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/src/pages/release-announce/1.6.2.md", note: "Windows is stated to be unsupported."}
      arch_x86_64: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/get_started/core_features.md"}
      arch_arm64: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/get_started/core_features.md"}
      gpu_nvidia: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/user_guide/workloads/run_nvidia.md", note: "With the NVIDIA device plugin."}
      fpga: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/design/generic_resource.md", note: "Any Kubernetes extended resource; FPGAs are not named."}
      containers: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/get_started/core_features.md", note: "All work runs as pods."}
      runs_on_on_prem: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/src/pages/index.js"}
      runs_on_aws: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/user_guide/workloads/run_spark.md", note: "Documented for EMR on EKS."}
      cloud_orchestration: {value: partial, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/src/pages/index.js", note: "Works with the Kubernetes autoscaler, which adds the nodes."}
      gang_scheduling: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/get_started/core_features.md"}
      fair_share: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/docs/get_started/core_features.md"}
      kubernetes_native: {value: true, source: "https://github.com/apache/yunikorn-site/blob/66ef06cc62a2/src/pages/index.js"}

  - id: armada
    name: "Armada"
    licence: "Apache-2.0"
    homepage: "https://armadaproject.io/"
    facts:
      windows_controller: {value: false, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/.goreleaser.yml", note: "Server parts are released for Linux only."}
      arch_x86_64: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/.goreleaser.yml", note: "Release target."}
      gpu_nvidia: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/config/scheduler/config.yaml", note: "In the default resource types."}
      fpga: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/internal/scheduler/configuration/configuration.go", note: "Further resource types can be listed in the configuration; FPGAs are not named."}
      containers: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/website/content/index.mdx", note: "All work runs as pods."}
      runs_on_hybrid: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/website/content/index.mdx", note: "Spans many Kubernetes clusters; no provider is named."}
      gang_scheduling: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/docs/scheduling_and_preempting_jobs.md"}
      fair_share: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/docs/scheduling_and_preempting_jobs.md", note: "Dominant resource fairness."}
      kubernetes_native: {value: true, source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/README.md", note: "Runs work on Kubernetes, but queues and schedules outside the clusters."}
    remarks:
      - {note: "The maker claims millions of jobs a day, with no per-second figure.", source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/README.md"}
      - {note: "Only the command-line client is released for arm64; arm64 worker nodes were not confirmed either way.", source: "https://github.com/armadaproject/armada/blob/207cc9e04ef0/.goreleaser.yml"}

  - id: aws_batch
    name: "AWS Batch"
    licence: "proprietary"
    homepage: "https://aws.amazon.com/batch/"
    facts:
      short_tasks: {value: false, source: "https://docs.aws.amazon.com/batch/latest/userguide/bestpractice1.html", note: "AWS advises bundling short tasks into jobs of 3 to 5 minutes."}
      submit_rate: {value: 50, kind: limit, source: "https://docs.aws.amazon.com/batch/latest/userguide/service_limits.html", note: "Fixed quota of submit calls per account and region; one call can carry an array of 10,000 jobs."}
      windows_compute: {value: true, source: "https://docs.aws.amazon.com/batch/latest/APIReference/API_RuntimePlatform.html", note: "Windows containers on Fargate, x86_64 only."}
      windows_controller: {value: not_applicable, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md", note: "The provider hosts the scheduler."}
      arch_x86_64: {value: true, source: "https://docs.aws.amazon.com/batch/latest/APIReference/API_RuntimePlatform.html"}
      arch_arm64: {value: true, source: "https://docs.aws.amazon.com/batch/latest/APIReference/API_RuntimePlatform.html"}
      gpu_nvidia: {value: true, source: "https://docs.aws.amazon.com/batch/latest/userguide/create-gpu-cluster-eks.html"}
      gpu_amd: {value: false, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/gpu-jobs.md", note: "GPU jobs need NVIDIA, as of the 2023 guide."}
      containers: {value: true, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md", note: "Jobs run from container images."}
      runs_on_on_prem: {value: false, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md", note: "Inferred: a hosted service that runs work on AWS."}
      runs_on_aws: {value: true, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md"}
      runs_on_azure: {value: false, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md", note: "Inferred: a hosted service that runs work on AWS."}
      runs_on_gcp: {value: false, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md", note: "Inferred: a hosted service that runs work on AWS."}
      runs_on_other_cloud: {value: false, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md", note: "Inferred: a hosted service that runs work on AWS."}
      runs_on_hybrid: {value: false, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md", note: "Inferred: a hosted service that runs work on AWS."}
      cloud_orchestration: {value: true, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md"}
      managed_service: {value: true, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/what-is-batch.md"}
      gang_scheduling: {value: true, source: "https://docs.aws.amazon.com/batch/latest/userguide/multi-node-parallel-jobs.html", note: "Multi-node parallel jobs; the main node starts first."}
      fair_share: {value: true, source: "https://github.com/awsdocs/aws-batch-user-guide/blob/26b7964708b5/doc_source/scheduling-policies.md"}
      kubernetes_native: {value: partial, source: "https://docs.aws.amazon.com/batch/latest/userguide/mnp-eks-jobs.html", note: "Can run its jobs on Amazon EKS."}

  - id: azure_batch
    name: "Azure Batch"
    licence: "proprietary"
    homepage: "https://learn.microsoft.com/azure/batch/"
    facts:
      short_tasks: {value: partial, source: "https://learn.microsoft.com/azure/batch/best-practices", note: "Advises at least 10 seconds per task. Read in a repository copy of the page dated 2023-10-12."}
      submit_rate: {value: 333, kind: demonstrated, source: "https://github.com/MicrosoftDocs/azure-docs/blob/033a1d92a20a/articles/batch/large-number-tasks.md", note: "Derived from an example of 20,000 tasks added within a minute; tuning raises it (2018 edition)."}
      windows_compute: {value: true, source: "https://github.com/MicrosoftDocs/azure-docs/blob/02331c304b60/articles/batch/batch-pool-vm-sizes.md"}
      windows_controller: {value: not_applicable, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview", note: "The provider hosts the scheduler."}
      arch_x86_64: {value: true, source: "https://github.com/MicrosoftDocs/azure-docs/blob/0076a623dc06/articles/batch/batch-pool-compute-intensive-sizes.md"}
      gpu_nvidia: {value: true, source: "https://github.com/MicrosoftDocs/azure-docs/blob/0076a623dc06/articles/batch/batch-pool-compute-intensive-sizes.md"}
      gpu_amd: {value: partial, source: "https://github.com/MicrosoftDocs/azure-docs/blob/02331c304b60/articles/batch/batch-pool-vm-sizes.md", note: "The NVv4 series is allowed in pools (2021 edition); see the remark."}
      containers: {value: true, source: "https://docs.azure.cn/en-us/batch/batch-docker-container-workloads", note: "Built in and optional."}
      runs_on_on_prem: {value: false, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview", note: "Inferred: a hosted service that runs work on Azure."}
      runs_on_aws: {value: false, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview", note: "Inferred: a hosted service that runs work on Azure."}
      runs_on_azure: {value: true, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview"}
      runs_on_gcp: {value: false, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview", note: "Inferred: a hosted service that runs work on Azure."}
      runs_on_other_cloud: {value: false, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview", note: "Inferred: a hosted service that runs work on Azure."}
      runs_on_hybrid: {value: false, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview", note: "Inferred: a hosted service that runs work on Azure."}
      cloud_orchestration: {value: true, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview"}
      managed_service: {value: true, source: "https://learn.microsoft.com/en-sg/azure/batch/batch-technical-overview"}
      data_aware: {value: partial, source: "https://learn.microsoft.com/en-us/javascript/api/@azure-rest/batch/batchaffinityinfo", note: "A task can hint at a preferred node."}
      gang_scheduling: {value: true, source: "https://learn.microsoft.com/en-us/azure/batch/batch-mpi", note: "Multi-instance tasks."}
    remarks:
      - {note: "The NVv4 machine series has AMD GPUs and takes Windows guests only (2020 edition).", source: "https://github.com/MicrosoftDocs/azure-docs/blob/02d00dc8728a/articles/virtual-machines/nvv4-series.md"}

  - id: google_cloud_batch
    name: "Google Cloud Batch"
    licence: "proprietary"
    homepage: "https://cloud.google.com/batch"
    facts:
      windows_controller: {value: not_applicable, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt", note: "The provider hosts the scheduler."}
      arch_x86_64: {value: true, source: "https://cloud.google.com/batch/docs/create-run-job-mpi-library?hl=zh-cn", note: "Inferred: the example job installs Intel MPI."}
      gpu_nvidia: {value: true, source: "https://github.com/googleapis/googleapis/blob/f8291d2b89f0/google/cloud/batch/v1/job.proto"}
      containers: {value: true, source: "https://github.com/googleapis/googleapis/blob/f8291d2b89f0/google/cloud/batch/v1/task.proto", note: "Built in and optional."}
      runs_on_on_prem: {value: false, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt", note: "Inferred: a hosted service that runs work on Google Cloud."}
      runs_on_aws: {value: false, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt", note: "Inferred: a hosted service that runs work on Google Cloud."}
      runs_on_azure: {value: false, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt", note: "Inferred: a hosted service that runs work on Google Cloud."}
      runs_on_gcp: {value: true, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt"}
      runs_on_other_cloud: {value: false, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt", note: "Inferred: a hosted service that runs work on Google Cloud."}
      runs_on_hybrid: {value: false, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt", note: "Inferred: a hosted service that runs work on Google Cloud."}
      cloud_orchestration: {value: true, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt"}
      managed_service: {value: true, source: "https://docs.cloud.google.com/batch/docs/get-started.md.txt"}
      gang_scheduling: {value: partial, source: "https://github.com/googleapis/googleapis/blob/f8291d2b89f0/google/cloud/batch/v1/task.proto", note: "Barriers hold tasks until all arrive; no all-or-nothing allocation was seen."}
    remarks:
      - {note: "The image shortcuts in the API are all Linux; no statement on Windows was seen.", source: "https://github.com/googleapis/googleapis/blob/f8291d2b89f0/google/cloud/batch/v1/job.proto"}

  # Its sources are files of this repository, and each that is not a `false` is a test or a benchmark.
  - id: gangway
    name: "Gangway"
    licence: "Apache-2.0"
    homepage: "README.md"
    facts:
      short_tasks: {value: true, source: "bench/cli-bench#latency", note: "Benchmarked from submission to start, and with tiny jobs, on one machine."}
      submit_rate: {value: 561, kind: demonstrated, source: "bench/cli-bench#jobs", note: "Tiny separate jobs submitted and run per second, on one machine with two cores. Jobs are accepted faster than that, and arrays and maps run faster; see docs/performance.md."}
      windows_compute: {value: false, source: "docs/choosing.md#what-gangway-lacks", note: "Linux only."}
      windows_controller: {value: false, source: "docs/choosing.md#what-gangway-lacks", note: "Linux only."}
      arch_x86_64: {value: true, source: "tests/e2e/test_execution.py#test_a_job_runs_as_its_submitter_with_none_of_roots_groups", note: "The tests run on Debian 12 for x86-64."}
      arch_arm64: {value: true, source: "tests/manual/arm64-jobs", note: "Cross-built and tested under emulation, never on real hardware. There are no packages for it."}
      gpu_nvidia: {value: partial, source: "tests/e2e/test_hardware.py#test_a_job_opens_only_its_own_gpus_and_counts_them_from_zero", note: "Tested with a stand-in for NVIDIA's library, never on a real card."}
      gpu_amd: {value: partial, source: "tests/e2e/test_hardware.py#test_amd_gpus_are_found_and_selected_only_once", note: "Tested with stand-ins for the driver's files, never on a real card."}
      fpga: {value: partial, source: "tests/e2e/test_hardware.py#test_listed_devices_are_given_out_and_hidden_like_gpus", note: "As devices that the site lists. Tested with stand-in device files, never on a real accelerator."}
      containers: {value: true, source: "tests/clients/containers", note: "Built in, under Apptainer or Podman."}
      runs_on_on_prem: {value: true, source: "tests/e2e/test_hosts.py#test_a_job_from_a_login_node_runs_on_two_hosts_as_its_user", note: "Installed on your own hosts. In the test they are network namespaces of one machine."}
      runs_on_aws: {value: partial, source: "tests/e2e/test_providers.py#test_a_machine_joins_passes_on_its_own_notice_and_is_removed", note: "A script starts and stops nodes there. It was tested against a stand-in for the cloud's tool, never against AWS."}
      runs_on_azure: {value: partial, source: "tests/e2e/test_providers.py#test_a_machine_joins_passes_on_its_own_notice_and_is_removed", note: "A script starts and stops nodes there. It was tested against a stand-in for the cloud's tool, never against Azure."}
      runs_on_gcp: {value: partial, source: "tests/e2e/test_providers.py#test_a_machine_joins_passes_on_its_own_notice_and_is_removed", note: "A script starts and stops nodes there. It was tested against a stand-in for the cloud's tool, never against Google Cloud."}
      runs_on_other_cloud: {value: partial, source: "tests/e2e/test_elastic.py#test_a_gang_gets_nodes_from_zero_and_they_stop_when_idle", note: "Through the site's own scripts. Tested with one that starts nodes on the same machine, never against a cloud."}
      runs_on_hybrid: {value: partial, source: "tests/kubernetes/test_many_clusters.py#test_sbatch_fills_the_host_first_and_minds_m", note: "Own hosts and other Kubernetes clusters share one queue. Tested on one machine, never with a cloud."}
      cloud_orchestration: {value: partial, source: "tests/e2e/test_elastic.py#test_a_gang_gets_nodes_from_zero_and_they_stop_when_idle", note: "Decides when nodes start and stop, and calls a script. Tested with nodes on the same machine, never against a cloud."}
      managed_service: {value: false, source: "docs/choosing.md#what-gangway-lacks", note: "Nobody operates it as a service."}
      data_aware: {value: partial, source: "tests/cluster/scheduling_test.cpp#Placement.AJobWaitsForItsDataButNotForLong", note: "A locality hint: a job waits a while for the nodes that hold its data set."}
      gang_scheduling: {value: true, source: "tests/cluster/properties_test.cpp#Properties.NothingIsOvercommittedNoLimitIsPassedGangsAreWholeAndAllJobsStart"}
      backfill: {value: true, source: "tests/cluster/scheduling_test.cpp#Backfill.ShortJobUsesTheGapWithoutDelayingTheWideJob"}
      fair_share: {value: true, source: "tests/cluster/accounts_test.cpp#FairShare.UsageFollowsTheWeightsEvenBehindAnOlderFlood"}
      kubernetes_native: {value: true, source: "tests/kubernetes/test_scheduling.py#test_only_a_pod_that_ends_in_time_is_backfilled_before_a_gang", note: "Built in: it binds pods itself. The test has a real API server, and nodes without kubelets."}
    remarks:
      - {note: "Gangway is new, and its only evidence is its own tests.", source: "README.md#limits"}
