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
        cluster_dns_result: "{{ __cluster_dns.ending.result | default({}) }}"
        __cluster_dns_survey: {}
      run_once: true # For all hosts.
      delegate_to: localhost
      vars:
        ansible_connection: local
        ansible_host: localhost

# Included, so that the recap counts a failure against a server. If there is none, one host skips it for all.
- name: End on a server's behalf, if the run has failed
  ansible.builtin.include_tasks: >-
    {{ (inventory_hostname in [__cluster_dns.ending.host | default('')]) | ternary('result', 'idle') }}.yml
  when:
    - __cluster_dns.ending.failure | default('') != ''
    - inventory_hostname not in __cluster_dns_inventory.selection.unusable
  run_once: "{{ __cluster_dns.ending.failure | default('') == '' }}"

- name: End
  ansible.builtin.import_tasks: result.yml
