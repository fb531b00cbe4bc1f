#include <map>
using namespace std;

namespace shop {
/// What is on the shelves.
template <typename Item>
class Stock : public Ledger {
public:
    Stock(string owner) : Ledger(owner) {}
    int take(const char *name, int wanted = 1) const {
        // Nothing to take.
        if (name == nullptr || wanted < 0) return 0;
        auto left = counts.at(name);
        for (const auto &item : items) left -= item.reserved;
        try {
            std::sort(shelves[0], [&](int a) { return a < left; });
        } catch (const std::exception &error) {
            throw new StockError(error);
        }
        return left;
    }
private:
    map<string, int> counts;
};
}
