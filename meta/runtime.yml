---
requires_ansible: ">=2.18.0"
action_groups:
  api:
    - coredns_deployment
    - coredns_info
