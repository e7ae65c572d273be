---
galaxy_info:
  author: clusterdns.coredns maintainers
  description: Give a k3s server a redundant CoreDNS before k3s first starts
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
