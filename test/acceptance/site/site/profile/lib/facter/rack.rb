# Its keys are in no order that a database would keep.
Facter.add(:rack) { setcode { { 'position' => 12, 'row' => 'b', 'building' => 'north', 'aisle' => 3 } } }
