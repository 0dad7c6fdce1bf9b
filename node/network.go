package node

import (
	"context"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"golang.org/x/net/idna"
)

// Network is the policy for outbound IP addresses. The zero value allows only public ones.
type Network struct {
	// Private allows loopback and private addresses. Link-local and cloud
	// metadata addresses are never allowed.
	Private bool
}

type prefixList []netip.Prefix

func parseRanges(prefixes ...string) func() prefixList {
	return sync.OnceValue(func() (r prefixList) {
		for _, prefix := range prefixes {
			r = append(r, netip.MustParsePrefix(prefix))
		}
		return r
	})
}

func (r prefixList) contains(addr netip.Addr) bool {
	return slices.ContainsFunc(r, func(p netip.Prefix) bool { return p.Contains(addr) })
}

var (
	// metadataRanges are the metadata services that are not link-local.
	metadataRanges = parseRanges(
		"100.100.100.200/32",     // Alibaba
		"168.63.129.16/32",       // Azure's WireServer
		"192.0.0.192/32",         // Oracle
		"fd00:ec2::/32",          // AWS
		"fd20:ce::254/128",       // Google
		"fd00:c1::a9fe:a9fe/128", // Oracle
		"fd00:a9fe:a9fe::1/128",  // Akamai
		"fd00:42::42/128",        // Scaleway
	)
	metadataNames = []string{
		"metadata", "metadata.google.internal", "metadata.goog", "instance-data", "instance-data.ec2.internal",
		"metadata.tencentyun.com", "metadata.platformequinix.com", "metadata.packet.net",
	}
	// privateRanges adds to those that [netip.Addr] knows.
	privateRanges = parseRanges(
		"0.0.0.0/8",
		"100.64.0.0/10", // carrier-grade NAT, and overlay networks
		"192.0.0.0/24",
		"198.18.0.0/15",
		"240.0.0.0/4",
		"fec0::/10",
		"64:ff9b:1::/48", // a site's own NAT64
	)
	// These hold an IPv4 address in their last four bytes.
	translatedRanges = parseRanges("::/96", "::ffff:0:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48")
	sixToFour        = parseRanges("2002::/16")
)

// Check returns a [Forbidden] error if addr may not be reached.
func (n Network) Check(addr netip.Addr) error {
	unmapped := addr.WithZone("").Unmap()
	for _, a := range []netip.Addr{unmapped, extractEmbeddedIPv4(unmapped)} {
		if !a.IsValid() || a.IsLinkLocalUnicast() || a.IsMulticast() || metadataRanges().contains(a) {
			return newMetadataError(addr.String())
		}
		if !n.Private && (a.IsLoopback() || a.IsPrivate() || a.IsUnspecified() || privateRanges().contains(a)) {
			return newForbiddenError(addr.String() + " is a private address; an administrator must register the server or allow the address")
		}
	}
	return nil
}

// extractEmbeddedIPv4 returns the address that a gateway would forward addr to, or else addr.
func extractEmbeddedIPv4(addr netip.Addr) netip.Addr {
	switch b := addr.As16(); {
	case translatedRanges().contains(addr):
		return netip.AddrFrom4([4]byte(b[12:]))
	case sixToFour().contains(addr):
		return netip.AddrFrom4([4]byte(b[2:6]))
	}
	return addr
}

// normalizeHost returns host in the form that net/http dials.
func normalizeHost(host string) string {
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		return ascii
	}
	return strings.ToLower(host)
}

// checkHostname checks host without a DNS lookup. If decided is true, err is final and no lookup is needed.
func (n Network) checkHostname(host string) (decided bool, err error) {
	host = strings.TrimRight(host, ".")
	if addr, err := netip.ParseAddr(host); err == nil {
		return true, n.Check(addr)
	}
	last := host[strings.LastIndexByte(host, '.')+1:]
	switch {
	case slices.Contains(metadataNames, host):
		return true, newMetadataError(host)
	case last == "localhost":
		return true, n.Check(netip.AddrFrom4([4]byte{127, 0, 0, 1}))
	case strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x"):
		// A proxy's resolver may read 2852039166 or 0xa9.254.43518 as an address.
		return true, newForbiddenError(host + " is not a plain IP address; write it as four decimal numbers")
	}
	return false, nil
}

type lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// checkForProxy is for a host that a proxy will dial. A name that only the
// proxy can resolve is left to the proxy's own rules.
func (n Network) checkForProxy(ctx context.Context, host string, lookup lookupFunc) error {
	if decided, err := n.checkHostname(host); decided {
		return err
	}
	addrs, _ := lookup(ctx, "ip", host)
	for _, addr := range addrs {
		if err := n.Check(addr); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func newMetadataError(host string) error {
	return newForbiddenError(host + " is a link-local or cloud metadata address, which is always blocked")
}

func newForbiddenError(message string) error {
	return &Error{Code: Forbidden, Unsent: true, Message: message}
}
