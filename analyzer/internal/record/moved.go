package record

// Sent returns the messages of one kind, each byte once, whether or not the capture has it.
func (r *Requests) Sent(v Verb) Count {
	seen, unseen := r.Verbs[v], r.Anomalies.Unseen[v]
	return Count{seen.Messages + unseen.Messages, seen.Bytes + unseen.Bytes}
}

// Moved is Sent without what was not delivered.
func (r *Requests) Moved(v Verb) Count {
	n, open := r.Sent(v), r.Anomalies.Unacknowledged[v]
	return Count{n.Messages - min(n.Messages, open.Messages), n.Bytes - min(n.Bytes, open.Bytes)}
}

// Bytes returns the payload that the requests delivered, in either direction.
func (r *Requests) Bytes() (n uint64) {
	for v := range Verbs {
		n += r.Moved(v).Bytes
	}
	return n
}

// Estimated reports whether Moved counts packets that were not seen, or were not seen to be acknowledged.
func (r *Requests) Estimated() bool {
	return r.Anomalies.Unseen != [Verbs]Count{} || r.Responses == 0 && r.Bytes() > 0
}
