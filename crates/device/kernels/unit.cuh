// The bytes that one thread works on, and their way to and from memory.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;

// Up to 16 bytes of whole elements. They stay in registers as long as every offset is a constant.
struct alignas(16) Unit {
    u32 words[4];

    // The field that starts `at` bytes in. It lies within two words.
    template <class Bits> Bits get(int at) const {
        u32 low = words[at / 4];
        if (at % 4 + sizeof(Bits) <= 4) return low >> at % 4 * 8;
        return (u64(words[at / 4 + 1]) << 32 | low) >> at % 4 * 8;
    }

    // Fills a field that is zero so far.
    template <class Bits> void put(int at, Bits bits) {
        // NVRTC 12.0 miscompiles the shift for a word that starts halfway through one.
        if (sizeof(Bits) == 4 && at % 4 == 2) words[at / 4] = __byte_perm(words[at / 4], bits, 0x5410);
        else words[at / 4] |= u32(bits) << at % 4 * 8;
        if (at % 4 + sizeof(Bits) > 4) words[at / 4 + 1] |= u64(bits) >> (32 - at % 4 * 8);
    }
};

// Calls `access` with the widest integer that divides both `address` and `len`.
template <class Access> void with_width(const u8 *address, u32 len, Access access) {
    u32 bits = u32(u64(address)) | len;
    if (bits % 8 == 0) access(u64{});
    else if (bits % 4 == 0) access(u32{});
    else if (bits % 2 == 0) access(u16{});
    else access(u8{});
}

inline bool is_whole(const u8 *address, u32 len) {
    return (u32(u64(address)) | len) % sizeof(Unit) == 0;
}

// Reads 1 to 16 bytes, and touches no others.
inline Unit load(const u8 *from, u32 len) {
    if (is_whole(from, len)) return *reinterpret_cast<const Unit *>(from);
    Unit unit{};
    with_width(from, len, [&](auto piece) {
#pragma unroll
        for (int at = 0; at < sizeof(Unit); at += sizeof piece)
            unit.put(at, at < len ? *reinterpret_cast<const decltype(piece) *>(from + at) : piece);
    });
    return unit;
}

// Writes 1 to 16 bytes, and touches no others.
inline void store(u8 *to, u32 len, Unit unit) {
    if (is_whole(to, len)) return void(*reinterpret_cast<Unit *>(to) = unit);
    with_width(to, len, [&](auto piece) {
        using Piece = decltype(piece);
#pragma unroll
        for (int at = 0; at < sizeof(Unit); at += sizeof piece)
            if (at < len) *reinterpret_cast<Piece *>(to + at) = unit.get<Piece>(at);
    });
}
