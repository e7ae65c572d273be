---
namespace: clusterdns
name: coredns
version: 0.3.0
readme: README.md
authors:
  - clusterdns.coredns maintainers
description: Keeps Kubernetes cluster DNS up through node loss, restarts and upgrades
license:
  - GPL-3.0-or-later
tags: [infrastructure, networking, kubernetes, dns, coredns, k3s]
dependencies:
  kubernetes.core: ">=5.0.0,<7.0.0"
# Galaxy requires this key. Set the real address before publishing.
repository: https://example.org/clusterdns/coredns
build_ignore:
  - ".*"
  - "*/.*"
  - "*.tar.gz"
  - Makefile
  - ansible.cfg
  - collections
  - molecule
  - playbooks/collections
  - pyproject.toml
  - rendered
  - scripts
  - tests
  # What a user of a clone keeps there may hold a cluster's token.
  - "inventory*"
  - "kubeconfig*"
  - group_vars
  - host_vars
