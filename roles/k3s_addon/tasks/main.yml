---
- name: Disable or restore k3s's own add-on
  clusterdns.coredns._k3s_files:
    plan: "{{ k3s_addon_plan | default(none) }}"
  become: true
  register: __k3s_addon_result
