---
galaxy_info:
  author: clusterdns.coredns maintainers
  description: Keep cluster DNS up through node loss, restarts and upgrades
  license: GPL-3.0-or-later
  min_ansible_version: "2.18"
dependencies: []
