---
galaxy_info:
  author: clusterdns.coredns maintainers
  description: Put the rendered CoreDNS manifest onto a k3s server
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
