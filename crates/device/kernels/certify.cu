// Partial sums, and the search for sums that they left undecided. After a change, run scripts/kernels.

#include "bounded.cuh"

constexpr int MAX_OPERANDS = 256;

// Both as in src/cuda/certify.rs. A complex number counts as two reals.
struct Parameters {
    u64 reals;
    u8 *to;
    u32 operand_count;
    bool takes_partials, gives_partials, is_aligned;
    const u8 *operands[MAX_OPERANDS];
};

struct Search {
    const u8 *sums;
    u64 len;
    u64 *count, *found;
    u64 capacity;
    u32 log_element_bytes;
};

// The items of a vector, which are moved byte by byte unless it is ALIGNED.
template <class Item, bool ALIGNED> struct Items {
    static Item get(const u8 *vector, u64 index) {
        if (ALIGNED) return reinterpret_cast<const Item *>(vector)[index];
        Item item;
        memcpy(&item, vector + index * sizeof item, sizeof item);
        return item;
    }

    static void put(u8 *vector, u64 index, Item item) {
        if (ALIGNED) reinterpret_cast<Item *>(vector)[index] = item;
        else memcpy(vector + index * sizeof item, &item, sizeof item);
    }
};

// Calls `first` on an item of the first operand, and `next` on that of each other. BATCH reads are in flight.
template <class Items, int BATCH, class First, class Next>
void each_operand(const Parameters &call, u64 index, First first, Next next) {
#pragma unroll 1
    for (u32 start = 0; start < call.operand_count; start += BATCH) {
        decltype(Items::get(nullptr, 0)) batch[BATCH];
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (i == 0 || start + i < call.operand_count) batch[i] = Items::get(call.operands[start + i], index);
        start == 0 ? first(batch[0]) : next(batch[0]);
#pragma unroll
        for (int i = 1; i < BATCH; i++)
            if (start + i < call.operand_count) next(batch[i]);
    }
}

template <class Real, bool ALIGNED> void certify_real(const Parameters &call, u64 index) {
    constexpr int WORDS = WORDS_FOR<Real>, BATCH = ALIGNED ? 4 : 1;
    using Terms = Items<typename Real::Bits, ALIGNED>;
    using Partials = Items<Partial<WORDS>, ALIGNED>;
    Bounded<WORDS> sum;
    if (call.takes_partials)
        each_operand<Partials, BATCH>(
            call, index, [&](auto partial) { sum = sum.unpack(partial); }, [&](auto partial) { sum.merge(sum.unpack(partial)); });
    else
        each_operand<Terms, BATCH>(
            call, index, [&](auto term) { sum = {Real::widen(term), 0, 0}; }, [&](auto term) { sum.add(Real::widen(term)); });
    if (call.gives_partials) Partials::put(call.to, index, sum.pack());
    else Terms::put(call.to, index, sum.template round<Real>());
}

// A thread takes one real. It reads that of every operand before it writes, so the target may be an operand.
template <class Real> void certify(const Parameters &call) {
    u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index >= call.reals) return;
    call.is_aligned ? certify_real<Real, true>(call, index) : certify_real<Real, false>(call, index);
}

// A thread takes one unit. It counts its elements that hold a NaN, and lists them while there is room.
template <class Real> void find_undecided(const Search &call) {
    using Bits = typename Real::Bits;
    u64 start = (u64(blockIdx.x) * blockDim.x + threadIdx.x) * sizeof(Unit);
    if (start >= call.len) return;
    Unit unit = load(call.sums + start, min(call.len - start, u64(sizeof(Unit))));
    u32 undecided = 0;
#pragma unroll
    for (int at = 0; at < sizeof(Unit); at += sizeof(Bits))
        undecided |= Real{}.is_nan(unit.get<Bits>(at)) << (at >> call.log_element_bytes);
#pragma unroll 1
    for (; undecided != 0; undecided &= undecided - 1) {
        u64 place = atomicAdd(call.count, 1);
        if (place < call.capacity) call.found[place] = (start >> call.log_element_bytes) + __ffs(undecided) - 1;
    }
}

FORMAT_KERNELS(certify, Parameters)
FORMAT_KERNELS(find_undecided, Search)
