using System.IO;

namespace Shop {
    /// <summary>What is on the shelves.</summary>
    public class Stock : Ledger {
        private readonly Dictionary<string, int> counts = new Dictionary<string, int>();
        public int Size { get => counts.Count; }

        public Stock(string owner) : base(owner) {}

        [Logged(2)]
        public int take(string name, int wanted = 1) {
            // Nothing to take.
            if (name == null || wanted < 0) return 0;
            var left = (int) counts[name];
            foreach (var item in items.Where(it => it.Live)) left -= item.reserved;
            try {
                using (var log = Open()) { log.Write(left > wanted ? "enough" : "short"); }
            } catch (IOException error) {
                throw new StockError(error);
            } finally {
                this.shelves[0] = null;
            }
            switch (left) { case 0: Reorder(out name); break; default: left++; break; }
            return left;
        }
    }
}
