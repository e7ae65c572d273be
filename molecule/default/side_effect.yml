---
- name: Restart and upgrade k3s
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Restart every server, then upgrade
      ansible.builtin.command: "{{ playbook_dir }}/../../tests/lab/labctl {{ item }}"
      loop: "{{ groups.server | map('regex_replace', '^', 'restart ') + ['upgrade'] }}"
      changed_when: true
