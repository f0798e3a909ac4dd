# For Prometheus's configuration. Make the token with
#   gangway token --read-only --valid-for 365d --name prometheus >gangway.token
rule_files: [alerts.yaml]

scrape_configs:
  - job_name: gangway
    scrape_interval: 30s
    authorization:
      credentials_file: gangway.token
    # Off loopback add these, with a copy of the cluster's run/http.crt or your own authority's certificate:
    #   scheme: https
    #   tls_config: {ca_file: http.crt}
    static_configs:
      # With several controllers list them all. Only the leader answers.
      - targets: ["127.0.0.1:7422"]
