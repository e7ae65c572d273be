---
# Otherwise bad input for that role would leave a server with the add-on off and nothing in its place.
- name: Check the input of k3s_manifest too, if it follows in this play
  ansible.builtin.include_tasks: plan.yml
  vars:
    __k3s_addon_role: k3s_manifest
    __k3s_addon_state: "{{ k3s_manifest_state }}"
  when:
    - k3s_addon_state == 'present'
    - k3s_manifest_state is defined
    - __k3s_addon_plan is undefined

- name: Prepare a server on which k3s has not started
  ansible.builtin.import_tasks: alone.yml
  vars:
    __k3s_addon_role: k3s_addon
    __k3s_addon_state: "{{ k3s_addon_state }}"
