---
- name: Disable or restore k3s's own add-on
  clusterdns.coredns._server_files:
    plan: "{{ __k3s_addon_server }}"
  loop: "{{ k3s_addon_plan | default([{}]) }}"
  loop_control:
    loop_var: __k3s_addon_server
    label: "{{ __k3s_addon_server.host | default('') }}"
  run_once: true
  delegate_to: "{{ __k3s_addon_server.host | default(inventory_hostname) }}"
  become: true
  register: __k3s_addon_result
