---
- name: Choose the hosts
  ansible.builtin.import_tasks: select.yml

# ansible-core 2.18 reads the path of an include once without variables, and so needs each default.
- name: Work with the admin's credentials
  block:
    - name: Observe and plan on the cluster's hosts
      ansible.builtin.include_tasks: >-
        {{ (inventory_hostname in __cluster_dns_inventory.selection.members | default([]))
           | ternary('survey', 'idle') }}.yml
      when: inventory_hostname not in __cluster_dns_inventory.selection.unusable

    - name: Go on with the hosts that the plan needs
      ansible.builtin.include_tasks: >-
        {{ (inventory_hostname in __cluster_dns.hosts | default([])) | ternary('probe', 'idle') }}.yml
      when: inventory_hostname not in __cluster_dns_inventory.selection.unusable
  always:
    - name: Forget the credentials
      ansible.builtin.set_fact:
        __cluster_dns_survey: {}
        __cluster_dns_newcomers: {}
      run_once: true # For all hosts.
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_host: localhost
