# One row per layer, as in docs/architecture.md. A folder may use only folders in rows above its own.
set(layers
    "base"
    "model"
    "sched"
    "cluster"
    "os wire dialect/slurm"
    "dialect/pbs"
    "net store config client"
    "report directory hook container"
    "controller agent keeper pam pmi sim choose"
    "kube cli/common"
    "importer"
    "cli/native cli/slurm cli/simulate"
    "cli/map cli/pbs dashboard"
    "api cli/choose cli/compatibility cli/host cli/import cli/lint"
    "apps")
set(layer_headers source_headers)
foreach(layer IN LISTS layers)
  separate_arguments(layer)
  # From here on, the model's headers are precompiled too.
  if(net IN_LIST layer)
    set(layer_headers model_headers)
  endif()
  foreach(folder IN LISTS layer)
    add_subdirectory(${folder})
  endforeach()
endforeach()
