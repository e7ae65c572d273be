---
# A refusal on one server stops all, so that no cluster starts with files that differ between its servers.
- name: Plan without changing anything
  any_errors_fatal: true
  ignore_errors: false # The caller's own setting must not carry the role past a refusal.
  block:
    - name: Check the names of the state variables
      ansible.builtin.assert:
        that: __k3s_addon_misspelt == []
        fail_msg: >-
          {{ __k3s_addon_misspelt | join(', ') }} would be ignored. Did you mean
          {{ __k3s_addon_state_names | join(' or ') }}?
        quiet: true

    - name: Check the state
      ansible.builtin.assert:
        that: __k3s_addon_state in ['present', 'absent']
        fail_msg: "{{ __k3s_addon_role }}_state must be present or absent, not {{ __k3s_addon_state }}."
        quiet: true

    - name: Read the settings and the server
      clusterdns.coredns._prepare:
        states: "{{ __k3s_addon_states_for[__k3s_addon_role][__k3s_addon_state] }}"
      become: true
      no_log: true # It reads the admin kubeconfig and the token. The next task shows its error.
      failed_when: false
      register: __k3s_addon_plan

    - name: Stop at bad input for {{ __k3s_addon_role }}
      ansible.builtin.assert:
        that: __k3s_addon_plan.steps is defined
        fail_msg: "{{ __k3s_addon_plan.msg | default('The server cannot be read.') }}"
        quiet: true

    - name: Make sure that a change is safe
      ansible.builtin.import_tasks: refuse.yml
      when: __k3s_addon_plan.steps.values() is any
