---
- name: Choose the hosts
  ansible.builtin.import_tasks: select.yml

- name: Work with the admin's credentials
  block:
    - name: Work on the cluster
      ansible.builtin.import_tasks: work.yml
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
