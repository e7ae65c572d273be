---
# site.yml with no variables, then a restart of every server and an upgrade.
provisioner:
  playbooks:
    converge: ../../playbooks/site.yml
