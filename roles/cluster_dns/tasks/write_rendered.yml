---
# With no server to read, this connects to no host.
- name: Read the settings
  clusterdns.coredns._survey:
    servers: {}
  register: __cluster_dns_survey

- name: Work on the controller
  run_once: true
  delegate_to: localhost
  vars:
    ansible_connection: local
    ansible_host: localhost
    ansible_become: false
    ansible_python_interpreter: "{{ ansible_playbook_python }}"
  block:
    - name: Render the files
      clusterdns.coredns._render:
        selection: "{{ __cluster_dns_inventory.selection }}"
      register: __cluster_dns

    - name: Create the directory # noqa: risky-file-permissions (one that exists keeps its mode)
      ansible.builtin.file:
        path: "{{ __cluster_dns.directory }}"
        state: directory

    - name: Write coredns.yaml.skip, which keeps k3s from applying its add-on
      ansible.builtin.copy:
        src: "{{ role_path }}/../k3s_addon/files/coredns.yaml.skip"
        dest: "{{ __cluster_dns.directory }}/coredns.yaml.skip"
        mode: "0644"
        force: false # Only its name matters.

    - name: Write coredns-ha.yaml
      ansible.builtin.copy:
        content: "{{ __cluster_dns.manifest }}"
        dest: "{{ __cluster_dns.directory }}/coredns-ha.yaml"
        mode: "0644"

    - name: End
      ansible.builtin.import_tasks: result.yml
