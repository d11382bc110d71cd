# An ordinary amazon.aws playbook. Nothing in it knows of turbod.
- hosts: localhost
  gather_facts: false
  module_defaults:
    group/amazon.aws.aws:
      endpoint_url: "{{ endpoint }}"
      region: us-east-1
  tasks:
    - name: Create a VPC
      amazon.aws.ec2_vpc_net:
        name: "demo-{{ label }}"
        cidr_block: 10.0.0.0/16
      register: made

    - name: Tag it
      amazon.aws.ec2_tag:
        resource: "{{ made.vpc.id }}"
        tags: "{{ {'step-' ~ item: 'done'} }}"
      loop: "{{ range(10) | list }}"

    - name: Read it back
      amazon.aws.ec2_vpc_net_info:
        vpc_ids: ["{{ made.vpc.id }}"]
      register: found
      failed_when: found.vpcs[0].tags['step-' ~ item] != 'done'
      loop: "{{ range(10) | list }}"

    - name: Delete it
      amazon.aws.ec2_vpc_net:
        vpc_id: "{{ made.vpc.id }}"
        state: absent
