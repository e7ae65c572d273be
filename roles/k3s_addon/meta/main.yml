---
galaxy_info:
  author: clusterdns.coredns maintainers
  description: Turn k3s's built-in CoreDNS off before k3s first starts
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
