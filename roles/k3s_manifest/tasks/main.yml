---
- name: Refuse a manifest beside the add-on
  ansible.builtin.assert:
    that: k3s_manifest_state != 'present' or k3s_addon_state | default('present') != 'absent'
    fail_msg: >-
      k3s_manifest_state is present and k3s_addon_state is absent, but our manifest and k3s's add-on would undo each
      other. Give both the same state.
    quiet: true
  any_errors_fatal: true
  ignore_errors: false

- name: Prepare a server on which k3s has not started
  ansible.builtin.import_role:
    name: clusterdns.coredns.k3s_addon
    tasks_from: alone.yml
  vars:
    __k3s_addon_role: k3s_manifest
    __k3s_addon_state: "{{ k3s_manifest_state }}"
