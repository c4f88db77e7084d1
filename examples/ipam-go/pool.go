package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"go4.org/netipx"

	pb "ferrule.io/ipam-go/gen/ferrule/ipam/v1"
)

// settings are what a host needs besides its address.
type settings struct {
	Prefix     uint32   `json:"prefix"`
	Gateway    string   `json:"gateway,omitempty"`
	DNSServers []string `json:"dnsServers,omitempty"`
}

type poolRange struct {
	netipx.IPRange
	settings
}

// pool is a pool whose text is valid.
type pool struct {
	ranges         []poolRange
	preallocations map[string]netip.Addr
	// Never leased.
	excluded *netipx.IPSet
	// Leased only to a claim that names them: gateways, and network and broadcast addresses.
	heldBack []netip.Addr
}

// parser keeps the first fault that it meets.
type parser struct{ fault *pb.InvalidPool }

func (p *parser) check(holds bool, field, message string) {
	if !holds && p.fault == nil {
		p.fault = &pb.InvalidPool{Field: field, Message: message}
	}
}

func (p *parser) address(field, text string) netip.Addr {
	address, ok := parseAddress(text)
	p.check(ok, field, "is not an address")
	return address
}

func parseAddress(text string) (netip.Addr, bool) {
	address, err := netip.ParseAddr(text)
	return address.Unmap(), err == nil && address.Zone() == ""
}

func parsePool(text *pb.Pool) (*pool, *pb.InvalidPool) {
	var p parser
	result := &pool{preallocations: map[string]netip.Addr{}}
	p.check(len(text.ProviderParameters) == 0, "provider_parameters", "this server takes none")
	p.check(len(text.Ranges) > 0, "ranges", "this server needs at least one")
	p.check(text.Strategy == pb.Strategy_STRATEGY_UNSPECIFIED || text.Strategy == pb.Strategy_STRATEGY_SEQUENTIAL,
		"strategy", "this server is only sequential")
	result.heldBack = p.servers("", text.Gateway, text.DnsServers)
	for i, r := range text.Ranges {
		at := fmt.Sprintf("ranges[%d].", i)
		result.heldBack = append(result.heldBack, p.servers(at, r.Gateway, r.DnsServers)...)
		parsed := p.poolRange(at, r, text)
		result.ranges = append(result.ranges, parsed)
		// Networks of one or two addresses have neither a network nor a broadcast address.
		if first := parsed.From(); p.fault == nil && int(parsed.settings.Prefix) < first.BitLen()-1 {
			network := netip.PrefixFrom(first, int(parsed.settings.Prefix)).Masked()
			result.heldBack = append(result.heldBack, network.Addr())
			if first.Is4() {
				result.heldBack = append(result.heldBack, netipx.PrefixLastIP(network))
			}
		}
	}
	var excluded netipx.IPSetBuilder
	for i, entry := range text.Excluded {
		span := parseSpan(entry)
		p.check(span.IsValid(), fmt.Sprintf("excluded[%d]", i), "is not an address, a range or a CIDR")
		excluded.AddRange(span)
	}
	result.excluded = build(&excluded)
	for _, claim := range slices.Sorted(maps.Keys(text.Preallocations)) {
		result.preallocations[claim] = p.address(fmt.Sprintf("preallocations[%q]", claim), text.Preallocations[claim])
	}
	return result, p.fault
}

// servers checks a gateway and DNS servers, and returns the gateway if there is one.
func (p *parser) servers(at, gateway string, dns []string) []netip.Addr {
	for i, server := range dns {
		p.address(fmt.Sprintf("%sdns_servers[%d]", at, i), server)
	}
	if gateway == "" {
		return nil
	}
	return []netip.Addr{p.address(at+"gateway", gateway)}
}

// poolRange is stricter than Ferrule's own server: a range must be bounded, and on one network.
func (p *parser) poolRange(at string, r *pb.PoolRange, pool *pb.Pool) poolRange {
	var first, last netip.Addr
	var length int32
	subnet, err := netip.ParsePrefix(r.Subnet)
	if r.Subnet != "" {
		p.check(err == nil, at+"subnet", "is not a CIDR")
		first, last, length = subnet.Addr().Next(), netipx.PrefixLastIP(subnet), int32(subnet.Bits())
	}
	if r.Start != "" {
		first = p.address(at+"start", r.Start)
	}
	if r.End != "" {
		last = p.address(at+"end", r.End)
	}
	span := netipx.IPRangeFrom(first, last)
	p.check(span.IsValid(), at+"end", "a range needs a subnet, or a start and an end in order")
	p.check(r.Subnet == "" || subnet.Contains(first) && subnet.Contains(last), at+"subnet", "does not hold the range")
	length = cmp.Or(r.Prefix, pool.Prefix, length)
	p.check(netip.PrefixFrom(first, int(length)).Contains(last), at+"prefix", "does not put the range on one network")
	dns := r.DnsServers
	if len(dns) == 0 {
		dns = pool.DnsServers
	}
	return poolRange{span, settings{uint32(length), cmp.Or(r.Gateway, pool.Gateway), dns}}
}

// parseSpan reads an address, a range or a CIDR. What it returns for anything else is not valid.
func parseSpan(text string) netipx.IPRange {
	if network, err := netip.ParsePrefix(text); err == nil {
		return netipx.RangeOfPrefix(network)
	}
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	return between(strings.TrimSpace(first), strings.TrimSpace(last))
}

func between(first, last string) netipx.IPRange {
	from, _ := parseAddress(first)
	to, _ := parseAddress(last)
	return netipx.IPRangeFrom(from, to)
}

// build drops the builder's only error, which is for invalid input that has been reported already.
func build(builder *netipx.IPSetBuilder) *netipx.IPSet {
	set, _ := builder.IPSet()
	return set
}

// addresses returns all that the ranges cover.
func (p *pool) addresses() *netipx.IPSetBuilder {
	var set netipx.IPSetBuilder
	for _, r := range p.ranges {
		set.AddRange(r.IPRange)
	}
	return &set
}

// free returns what a claim for any address can get.
func (p *pool) free(taken *netipx.IPSet) *netipx.IPSet {
	set := p.addresses()
	set.RemoveSet(taken)
	set.RemoveSet(p.excluded)
	for _, address := range slices.AppendSeq(slices.Clone(p.heldBack), maps.Values(p.preallocations)) {
		set.Remove(address)
	}
	return build(set)
}

// pick finds the address for a claim that has no lease yet.
func (p *pool) pick(claim *pb.LeaseRequest, taken *netipx.IPSet) (netip.Addr, settings, *pb.Failure) {
	address, isOwn := p.preallocations[claim.ClaimName]
	refuse := func(reason pb.FailureReason, message string) (netip.Addr, settings, *pb.Failure) {
		failure := &pb.Failure{Reason: reason, Message: message}
		if address.IsValid() {
			failure.Address = address.String()
		}
		return netip.Addr{}, settings{}, failure
	}
	if claim.RequestedAddress != "" {
		requested, ok := parseAddress(claim.RequestedAddress)
		if !ok {
			return refuse(pb.FailureReason_FAILURE_REASON_INVALID_ADDRESS, "the requested address is not an address")
		}
		if isOwn && requested != address {
			return refuse(pb.FailureReason_FAILURE_REASON_PREALLOCATION_CONFLICT, "the claim is preallocated another address")
		}
		address = requested
	}

	if !address.IsValid() {
		free := p.free(taken).Ranges()
		for _, r := range p.ranges {
			if i := slices.IndexFunc(free, r.Overlaps); i >= 0 {
				return slices.MaxFunc([]netip.Addr{free[i].From(), r.From()}, netip.Addr.Compare), r.settings, nil
			}
		}
		return refuse(pb.FailureReason_FAILURE_REASON_EXHAUSTED, "no address is free")
	}
	i := slices.IndexFunc(p.ranges, func(r poolRange) bool { return r.Contains(address) })
	switch {
	case i < 0:
		return refuse(pb.FailureReason_FAILURE_REASON_OUT_OF_RANGE, "the address is in none of the pool's ranges")
	case p.excluded.Contains(address):
		return refuse(pb.FailureReason_FAILURE_REASON_EXCLUDED, "the address is excluded")
	case taken.Contains(address):
		return refuse(pb.FailureReason_FAILURE_REASON_IN_USE, "the address is in use")
	case !isOwn && slices.Contains(slices.Collect(maps.Values(p.preallocations)), address):
		return refuse(pb.FailureReason_FAILURE_REASON_RESERVED, "the address is preallocated to another claim")
	}
	return address, p.ranges[i].settings, nil
}
