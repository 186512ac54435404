package p2p

import (
	"testing"

	"github.com/libp2p/go-libp2p/core/test"
	ma "github.com/multiformats/go-multiaddr"
	"github.com/stretchr/testify/require"
)

func TestPrivateAddressesAreDialledOnlyWhereTheOperatorIs(t *testing.T) {
	joined, stranger := test.RandPeerIDFatal(t), test.RandPeerIDFatal(t)
	for name, c := range map[string]struct {
		Config
		want []string
	}{
		"by default":     {Config{}, []string{"127.0.0.1"}},
		"on a server":    {Config{Listen: []string{"/ip4/0.0.0.0/tcp/4001"}}, nil},
		"joined abroad":  {Config{Join: []string{"/ip4/11.0.0.1/tcp/4001/p2p/" + joined.String()}}, nil},
		"joined nearby":  {Config{Join: []string{"/ip4/192.168.1.9/tcp/4001/p2p/" + joined.String()}}, []string{"192.168.1.20"}},
		"listens nearby": {Config{Listen: []string{"/ip4/10.1.0.5/tcp/4001"}}, []string{"10.1.2.3"}},
	} {
		cfg, err := c.parse()
		require.NoError(t, err)
		g := newGate(cfg, nil, false)
		var dialled []string
		for _, ip := range []string{"127.0.0.1", "10.1.2.3", "10.2.0.1", "192.168.1.20", "169.254.10.10", "100.64.0.1"} {
			if g.InterceptAddrDial(stranger, ma.StringCast("/ip4/"+ip+"/tcp/4001")) {
				dialled = append(dialled, ip)
			}
		}
		require.Equal(t, c.want, dialled, name)
		require.True(t, g.InterceptAddrDial(stranger, ma.StringCast("/ip4/11.0.0.2/tcp/4001")), name)
	}
}

func TestBadAddressesNameTheirFlag(t *testing.T) {
	for want, cfg := range map[string]Config{
		"--listen needs a multiaddr": {Listen: []string{"0.0.0.0:4001"}},
		"ends in /p2p/ID":            {Join: []string{"/ip4/127.0.0.1/tcp/4001"}},
		"--allow-peer":               {Allow: []string{"bob"}},
	} {
		_, err := cfg.parse()
		require.ErrorContains(t, err, want)
	}
}
