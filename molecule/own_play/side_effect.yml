---
- name: Do what an installer that wipes the manifests directory does
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Wipe the directory and restart
      ansible.builtin.command: "{{ playbook_dir }}/../../tests/lab/labctl {{ item }}"
      loop: [wipe-manifests, restart server1]
      changed_when: true
