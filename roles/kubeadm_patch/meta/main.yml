---
galaxy_info:
  author: clusterdns.coredns maintainers
  description: Put the DNS settings where kubeadm upgrade reads them
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
