---
galaxy_info:
  author: clusterdns.coredns maintainers
  description: Disable or restore the built-in CoreDNS add-on on a k3s server
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
