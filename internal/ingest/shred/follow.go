package shred

// Follow makes s read values as another Shredder of the same target now reads those of its file.
func (s *Shredder) Follow(leader *Shredder) {
	s.StartFile(leader.labels)
	s.Parser.Separator = leader.Parser.Separator
	if len(leader.advised) > 0 {
		s.copyEvidence(s.root, leader.root)
	}
}

// Follows reports whether the leader has learnt nothing of its file since Follow.
func (s *Shredder) Follows(leader *Shredder) bool { return len(s.advised) == len(leader.advised) }

func (s *Shredder) copyEvidence(n, from *node) {
	if from.evidence != 0 {
		n.evidence = from.evidence
		s.advised = append(s.advised, n)
	}
	for i, child := range n.children {
		s.copyEvidence(child, from.children[i])
	}
}
