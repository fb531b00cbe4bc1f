<?php
namespace Shop;

use Books\Ledger;

/** What is on the shelves. */
class Stock extends Ledger {
    const LIMIT = 100;
    private array $counts = ['nails' => 3];

    public function __construct($owner) { parent::__construct($owner); }

    public function take(?string $name, int $wanted = 1): int {
        // Nothing to take.
        if ($name === null || $wanted < 0) return 0;
        $left = (int) $this->counts[$name];
        foreach ($items as $item) { $left -= $item->reserved; }
        try {
            $log->write($left > self::LIMIT ? "enough" : "short");
        } catch (IOException $error) {
            throw new StockError($error);
        }
        switch ($left) { case 0: reorder($name); break; }
        return $left;
    }
}
