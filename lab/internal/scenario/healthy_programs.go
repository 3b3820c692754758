package scenario

// healthyPrograms are other people's programs, with nothing going wrong.
func healthyPrograms() []Scenario {
	return []Scenario{
		{
			Name: "ok-rping",
			What: "rping.",
			Run:  Programs{Client: "rping -c -a 192.0.2.2 -C 3 -S 2000", Server: "rping -s -S 2000"},
			Want: clientAndBoth(healthy(1)),
		},
		{
			Name: "ok-perftest",
			What: "ib_write_bw with three QPs and no CM.",
			Run:  program("ib_write_bw -x 1 -q 3 -n 5 -s 3000 -u 18 -F"),
			Want: clientAndBoth(healthy(3)),
		},
		{
			Name: "ok-uc",
			What: "Unreliable connection ping-pong: nothing is ever acknowledged.",
			Run:  program("ibv_uc_pingpong -g 1 -n 5 -s 2500"),
			Want: clientAndBoth(noFault(1)),
		},
		{
			Name: "ok-sidr",
			What: "Datagrams after a SIDR exchange.",
			Run:  Programs{Client: "udaddy -s 192.0.2.2 -C 4", Server: "udaddy -C 4"},
			Want: clientAndBoth(noFault(0)),
		},
		{
			Name:  "ok-nvme",
			What:  "NVMe over RDMA: connect, read, write, disconnect.",
			Run:   nvme("-s 4420 -n disk", nvmeReadAndWrite),
			Setup: nvmeTarget,
			Want:  clientAndBoth(healthy(2)),
		},
		{
			Name: "ok-perftest-read-cm",
			What: "ib_read_bw with CM.",
			Run:  program("ib_read_bw -R -n 6 -s 3000 -u 18 -F"),
			Want: everyView(healthy(2)),
		},
		{
			Name: "ok-perftest-send",
			What: "ib_send_bw with no CM.",
			Run:  program("ib_send_bw -x 1 -n 10 -s 1500 -u 18 -F"),
			Want: everyView(healthy(1)),
		},
		{
			Name: "ok-perftest-atomic",
			What: "ib_atomic_bw, compare-and-swap, with no CM.",
			Run:  program("ib_atomic_bw -x 1 -n 10 -A CMP_AND_SWAP -u 18 -F"),
			Want: everyView(healthy(1)),
		},
		{
			Name: "ok-perftest-send-cm",
			What: "ib_send_lat with CM.",
			Run:  program("ib_send_lat -R -n 6 -s 200 -u 18 -F"),
			Want: everyView(healthy(2)),
		},
		{
			Name: "ok-perftest-both-ways",
			What: "ib_write_bw in both directions on two QPs, with no CM.",
			Run:  program("ib_write_bw -x 1 -b -q 2 -n 5 -s 1500 -u 18 -F"),
			Want: everyView(healthy(2)),
		},
		{
			Name: "ok-ucx",
			What: "ucx_perftest over RC, with its wire-up over UD.",
			Run:  programFor(20, "env UCX_TLS=rc_v UCX_NET_DEVICES=rdma0:1 UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n UCX_LOG_LEVEL=fatal ucx_perftest -t tag_lat -n 5 -w 1 -s 1500 -f"),
			Want: everyView(healthy(1)),
		},
		{
			Name: "ok-uct",
			What: "ucx_perftest on UCX's RC transport, with no CM.",
			Run:  programFor(20, "env UCX_IB_GID_INDEX=1 UCX_LOG_LEVEL=fatal ucx_perftest -t am_lat -x rc_verbs -d rdma0:1 -D bcopy -n 5 -w 1 -s 1500 -f"),
			Want: everyView(healthy(1)),
		},
		{
			Name: "ok-libfabric",
			What: "fi_pingpong over libfabric's verbs provider.",
			Run:  programFor(90, "fi_pingpong -p verbs -e msg -I 5 -S 2048"),
			Want: everyView(healthy(1)),
		},
		{
			Name: "ok-rc-pingpong",
			What: "ibv_rc_pingpong.",
			Run:  program("ibv_rc_pingpong -g 1 -e -n 6 -s 2500"),
			Want: everyView(healthy(1)),
		},
		{
			Name: "ok-srq-pingpong",
			What: "ibv_srq_pingpong: four QPs share a receive queue.",
			Run:  program("ibv_srq_pingpong -g 1 -e -q 4 -n 12 -s 1200"),
			Want: everyView(healthy(4)),
		},
		{
			Name: "ok-ucmatose",
			What: "ucmatose: three connections, and the server speaks first.",
			Run:  Programs{Client: "timeout 40 ucmatose -c 3 -C 3 -S 300 -s 192.0.2.2 2>&1 | tail -12", Server: "ucmatose -c 3 -C 3 -S 300"},
			Want: everyView(healthy(3)),
		},
	}
}
