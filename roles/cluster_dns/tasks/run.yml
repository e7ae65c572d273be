---
- name: Choose the hosts
  ansible.builtin.import_tasks: select.yml

# ansible-core 2.18 reads the path of an include once without variables, and so needs each default.
- name: Work with the admin's credentials
  block:
    # Ansible starts a process for each host and task, so a long inventory meets as few tasks as it can.
    - name: Begin with a few of the hosts
      ansible.builtin.include_tasks: >-
        {{ (inventory_hostname in __cluster_dns_inventory.selection.at_hand | default([]))
           | ternary('begin', 'idle') }}.yml
      when: inventory_hostname not in __cluster_dns_inventory.selection.unusable

    - name: Call in the others, if the plan needs them
      ansible.builtin.include_tasks: >-
        {{ (inventory_hostname in __cluster_dns.called | default([])) | ternary('probe', 'idle') }}.yml
      when: inventory_hostname not in __cluster_dns_inventory.selection.unusable
      run_once: "{{ __cluster_dns.called is undefined }}"
  always:
    - name: Set cluster_dns_result, and forget the credentials
      ansible.builtin.set_fact:
        cluster_dns_result: "{{ __cluster_dns.result | default({}) }}"
        __cluster_dns_survey: {}
      run_once: true # For all hosts.
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_host: localhost
