# Provisions a network, storage and an identity in an empty account. It leaves out
# ec2_vpc_route_table and ec2_security_group, which sleep for seconds whoever runs them.
- hosts: localhost
  gather_facts: false
  vars:
    labels: {project: shop, stage: test}
  tasks:
    - name: Check the account
      amazon.aws.aws_caller_info:
      register: caller

    - name: List the zones
      amazon.aws.aws_az_info:
      register: zones

    - name: Create the network
      amazon.aws.ec2_vpc_net: {name: shop, cidr_block: 10.20.0.0/16, tags: "{{ labels }}"}
      register: network

    - name: Create the subnets
      amazon.aws.ec2_vpc_subnet:
        vpc_id: "{{ network.vpc.id }}"
        cidr: 10.20.{{ item }}.0/24
        az: "{{ zones.availability_zones[item].zone_name }}"
      loop: [0, 1]
      register: subnets

    - name: Create the gateway
      amazon.aws.ec2_vpc_igw: {vpc_id: "{{ network.vpc.id }}"}

    - name: List the route tables
      amazon.aws.ec2_vpc_route_table_info:
        filters: {vpc-id: "{{ network.vpc.id }}"}
      register: routes

    - name: Create a network interface
      amazon.aws.ec2_eni:
        subnet_id: "{{ subnets.results[0].subnet.id }}"
        private_ip_address: 10.20.0.10
      register: interface

    - name: Create the key pair
      amazon.aws.ec2_key: {name: deploy}

    - name: Reserve an address
      amazon.aws.ec2_eip: {in_vpc: true}

    - name: Create the bucket
      amazon.aws.s3_bucket: {name: shop-assets, tags: "{{ labels }}"}
      register: bucket

    - name: Create the account for deployments
      amazon.aws.iam_user: {name: deploy, state: present, wait: false}
      register: user

    - name: Create the log group
      amazon.aws.cloudwatchlogs_log_group: {log_group_name: shop, retention: 30}

    - name: List the subnets
      amazon.aws.ec2_vpc_subnet_info:
        filters: {vpc-id: "{{ network.vpc.id }}"}
      register: found

    - name: Outcome
      ansible.builtin.debug:
        msg:
          account: "{{ caller.account }}"
          subnets: "{{ found.subnets | map(attribute='cidr_block') | sort }}"
          routes: "{{ routes.route_tables[0].routes | map(attribute='destination_cidr_block') | sort }}"
          address: "{{ interface.interface.private_ip_address }}"
          bucket: "{{ [bucket.name, bucket.tags] }}"
          user: "{{ user.user.arn }}"
