// Package released tests that what a release saved still opens whole. Its
// testdata was written by the program at commit 6d02664, and is never regenerated.
// From testdata/pcaps, the commands were:
//
//	report rnr-exceeded/client.pcap rnr-exceeded/server.pcap synthetic/ib-sweep-unanswered.pcap -o report.json
//	annotate rnr-exceeded/client.pcap -w annotate.pcapng
//	annotate ecmp-dead-path/client.pcap --conn 2 --keep-numbers --strip-payload -w extract.pcapng
//	annotate synthetic/ib-grh-one-side.pcap -w infiniband.pcapng
//	live -i - -w live.pcapng < rnr-exceeded/client.pcap
package released
