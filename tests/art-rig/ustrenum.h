// Takes the place of ICU's private header of this name, for the one class that the class library uses.
#pragma once

#include <unicode/strenum.h>
#include <unicode/uenum.h>

namespace U_ICU_NAMESPACE {

struct UStringEnumeration : StringEnumeration {
    explicit UStringEnumeration(UEnumeration *adopted) : inner(adopted) {}

    void reset(UErrorCode &error) override { uenum_reset(inner.getAlias(), &error); }

    int32_t count(UErrorCode &error) const override { return uenum_count(inner.getAlias(), &error); }

    const UnicodeString *snext(UErrorCode &error) override {
        int32_t units = 0;
        if (const UChar *next = uenum_unext(inner.getAlias(), &units, &error)) {
            unistr = UnicodeString(next, units);
            return &unistr;
        }
        return nullptr;
    }

    LocalUEnumerationPointer inner;
};

}
