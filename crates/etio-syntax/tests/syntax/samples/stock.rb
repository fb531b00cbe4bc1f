require "ledger"

# What is on the shelves.
class Stock < Ledger
  def initialize(owner, strict: false)
    @counts = { nails: 3 }
  end

  def take(name, wanted = 1)
    # Nothing to take.
    return 0 if name == nil || wanted < 0
    left = @counts[name]
    items.each do |item|
      left -= item.reserved
    end
    begin
      log.write(left > wanted ? "enough" : "short") unless quiet?
    rescue IOError => error
      raise StockError, name
    ensure
      self.shelf = nil
    end
    case left
    when 0 then reorder(1..wanted)
    else wait
    end
    left
  end
end
