package fabric

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/marcopolo/simnet"
)

// inFlight is how many packets may be on their way to one socket. More are lost.
const inFlight = 2048

// socket is a host's UDP socket.
type socket struct {
	*simnet.SimConn
	host  *Host
	port  uint16
	queue chan delivery
	stop  context.CancelFunc
}

type delivery struct {
	packet *simnet.Packet
	due    time.Time
}

func (h *Host) listen(_ string, addr *net.UDPAddr) (net.PacketConn, error) {
	h.fabric.mu.Lock()
	defer h.fabric.mu.Unlock()
	port := uint16(addr.Port)
	if port == 0 {
		port = h.freshPort()
	}
	if h.sockets[port] != nil {
		return nil, fmt.Errorf("port %d of %s is in use", port, h.local)
	}
	ctx, stop := context.WithCancel(context.Background())
	s := &socket{
		SimConn: simnet.NewBlockingSimConn(&net.UDPAddr{IP: addr.IP, Port: int(port)}),
		host:    h, port: port, queue: make(chan delivery, inFlight), stop: stop,
	}
	s.SetUpPacketReceiver(uplink{s})
	h.sockets[port] = s
	go s.deliver(ctx)
	return s, nil
}

// deliver hands over each packet when it is due. All take as long, so they are in order.
func (s *socket) deliver(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case d := <-s.queue:
			time.Sleep(time.Until(d.due))
			s.RecvPacket(d.packet)
		}
	}
}

func (s *socket) traffic() int64 {
	stats := s.Stats()
	return int64(stats.BytesSent + stats.BytesRcvd)
}

func (s *socket) Close() error {
	s.stop()
	h := s.host
	h.fabric.mu.Lock()
	defer h.fabric.mu.Unlock()
	if h.sockets[s.port] == s {
		h.closed += s.traffic()
		delete(h.sockets, s.port)
	}
	return s.SimConn.Close()
}

// uplink takes what a socket sends.
type uplink struct{ from *socket }

func (u uplink) RecvPacket(p *simnet.Packet) {
	f := u.from.host.fabric
	if to := f.route(u.from, p); to != nil {
		select {
		case to.queue <- delivery{packet: p, due: f.due(time.Now())}:
		default:
		}
	}
}
