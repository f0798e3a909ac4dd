{{- /*
Each CRD that the cluster lacks. As hooks they are no part of the release, so no upgrade, rollback or uninstall
touches them. The folder crds/ would not do: Helm 4 applies what is there over a CRD that exists.
*/}}
{{- range $text := .Files.Get "crds.yaml" | splitList "\n---\n" | rest }}
{{- $crd := fromYaml $text }}
{{- $exists := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- range $crd.spec.versions }}
{{- $exists = or $exists ($.Capabilities.APIVersions.Has (printf "%s/%s/%s" $crd.spec.group .name $crd.spec.names.kind)) }}
{{- end }}
{{- if not $exists }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
