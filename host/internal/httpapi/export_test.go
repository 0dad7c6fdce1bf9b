package httpapi

import "time"

func (s *Server) SetKeepAliveInterval(d time.Duration) { s.keepAliveInterval = d }
