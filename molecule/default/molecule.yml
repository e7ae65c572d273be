---
# site.yml with no variables, then a restart of every server and an upgrade.
provisioner:
  inventory:
    links:
      hosts: ${ANSIBLE_INVENTORY}
  playbooks:
    converge: ../../playbooks/site.yml
