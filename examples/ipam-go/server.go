package main

import (
	"context"
	"math/big"
	"slices"

	"go4.org/netipx"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "ferrule.io/ipam-go/gen/ferrule/ipam/v1"
)

type server struct {
	pb.UnimplementedIpamServer
	store *store
}

func (s *server) Allocate(ctx context.Context, request *pb.AllocateRequest) (*pb.AllocateResponse, error) {
	owners, err := ownersOf(request.Pool, request.Requests)
	if err != nil {
		return nil, err
	}
	taken, err := parseInUse(request.InUse)
	if err != nil {
		return nil, err
	}
	results := make([]*pb.AllocateResult, len(owners))
	pool, fault := parsePool(request.Pool)
	if fault != nil {
		for i := range results {
			results[i] = failed(&pb.Failure{Reason: pb.FailureReason_FAILURE_REASON_INVALID_POOL, Message: fault.Field + ": " + fault.Message})
		}
		return &pb.AllocateResponse{Results: results, InvalidPool: fault}, nil
	}

	// Claims that request an address go first, so that no other claim takes it from them.
	var first, then []int
	for i, claim := range request.Requests {
		switch {
		case slices.Contains(owners[:i], owners[i]):
			results[i] = failed(&pb.Failure{Reason: pb.FailureReason_FAILURE_REASON_DUPLICATE_LEASE_KEY, Message: "another claim has the same lease key"})
		case claim.RequestedAddress != "":
			first = append(first, i)
		default:
			then = append(then, i)
		}
	}
	err = s.store.update(ctx, func(records []record) []record {
		for _, r := range records {
			taken.Add(r.Address)
		}
		for _, i := range append(first, then...) {
			known := slices.IndexFunc(records, func(r record) bool { return r.owner == owners[i] })
			if known < 0 {
				address, settings, failure := pool.pick(request.Requests[i], build(taken))
				if failure != nil {
					results[i] = failed(failure)
					continue
				}
				taken.Add(address)
				known, records = len(records), append(records, record{owners[i], address, settings})
			}
			results[i] = &pb.AllocateResult{Outcome: &pb.AllocateResult_Lease{Lease: records[known].lease()}}
		}
		return records
	})
	return &pb.AllocateResponse{Results: results}, err
}

func (s *server) Release(ctx context.Context, request *pb.ReleaseRequest) (*pb.ReleaseResponse, error) {
	owners, err := ownersOf(request.Pool, request.Releases)
	if err != nil {
		return nil, err
	}
	response := &pb.ReleaseResponse{}
	for range owners {
		response.Results = append(response.Results, &pb.ReleaseResult{})
	}
	return response, s.store.update(ctx, func(records []record) []record {
		return slices.DeleteFunc(records, func(r record) bool { return slices.Contains(owners, r.owner) })
	})
}

// List has one page: a file that is rewritten for each call holds no more than a message does.
func (s *server) List(_ context.Context, request *pb.ListRequest) (*pb.ListResponse, error) {
	if err := checkPool(request.Pool); err != nil {
		return nil, err
	}
	if request.PageToken != "" {
		return nil, status.Error(codes.InvalidArgument, "page_token: is not from this server")
	}
	response := &pb.ListResponse{}
	for _, r := range s.store.read() {
		if r.Namespace == request.Pool.Namespace && r.Pool == request.Pool.Name {
			response.Leases = append(response.Leases, r.lease())
		}
	}
	return response, nil
}

func (s *server) Usage(_ context.Context, request *pb.UsageRequest) (*pb.UsageResponse, error) {
	if err := checkPool(request.Pool); err != nil {
		return nil, err
	}
	taken, err := parseInUse(request.InUse)
	if err != nil {
		return nil, err
	}
	pool, fault := parsePool(request.Pool)
	if fault != nil {
		return &pb.UsageResponse{InvalidPool: fault}, nil
	}
	for _, r := range s.store.read() {
		taken.Add(r.Address)
	}
	for _, address := range pool.preallocations {
		taken.Add(address)
	}
	taken.Intersect(build(pool.addresses()))
	used, free := size(build(taken)), size(pool.free(build(taken)))
	return &pb.UsageResponse{Total: new(big.Int).Add(used, free).String(), Used: used.String(), Free: free.String()}, nil
}

func checkPool(pool *pb.Pool) error {
	if pool.GetName() == "" {
		return status.Error(codes.InvalidArgument, "pool.name: is required")
	}
	return nil
}

func ownersOf[T interface{ GetLeaseKey() string }](pool *pb.Pool, items []T) ([]owner, error) {
	if err := checkPool(pool); err != nil {
		return nil, err
	}
	var owners []owner
	for _, item := range items {
		if item.GetLeaseKey() == "" {
			return nil, status.Error(codes.InvalidArgument, "lease_key: is required")
		}
		owners = append(owners, owner{pool.Namespace, pool.Name, item.GetLeaseKey()})
	}
	return owners, nil
}

func parseInUse(ranges []*pb.AddressRange) (*netipx.IPSetBuilder, error) {
	var set netipx.IPSetBuilder
	for i, r := range ranges {
		span := between(r.First, r.Last)
		if !span.IsValid() {
			return nil, status.Errorf(codes.InvalidArgument, "in_use[%d]: is not a range", i)
		}
		set.AddRange(span)
	}
	return &set, nil
}

func size(set *netipx.IPSet) *big.Int {
	total := new(big.Int)
	for _, network := range set.Prefixes() {
		total.Add(total, new(big.Int).Lsh(big.NewInt(1), uint(network.Addr().BitLen()-network.Bits())))
	}
	return total
}

func (r record) lease() *pb.Lease {
	return &pb.Lease{LeaseKey: r.Key, Address: r.Address.String(), Prefix: r.Prefix, Gateway: r.Gateway, DnsServers: r.DNSServers}
}

func failed(failure *pb.Failure) *pb.AllocateResult {
	return &pb.AllocateResult{Outcome: &pb.AllocateResult_Failure{Failure: failure}}
}
