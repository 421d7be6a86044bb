//! A map that forgets what has gone unused, for entries that nothing tells us to remove.

pub struct Generations<V> {
    young: foldhash::HashMap<u64, V>,
    old: foldhash::HashMap<u64, V>,
    capacity: usize,
    pub forgotten: u64,
}

impl<V> Generations<V> {
    /// An entry lasts for at least `capacity` insertions after its last use.
    pub fn new(capacity: usize) -> Self {
        Self { young: Default::default(), old: Default::default(), capacity, forgotten: 0 }
    }

    pub fn insert(&mut self, key: u64, value: V) {
        if self.young.len() >= self.capacity {
            self.forgotten += self.old.len() as u64;
            self.old.clear();
            std::mem::swap(&mut self.old, &mut self.young);
        }
        self.young.insert(key, value);
    }

    pub fn get(&mut self, key: u64) -> Option<&mut V> {
        if !self.young.contains_key(&key) {
            let value = self.old.remove(&key)?;
            self.insert(key, value);
        }
        self.young.get_mut(&key)
    }

    pub fn remove(&mut self, key: u64) {
        self.young.remove(&key);
        self.old.remove(&key);
    }
}

#[test]
fn what_is_used_stays_and_the_rest_is_counted() {
    let mut map = Generations::new(4);
    for key in 0..100 {
        map.insert(key, key);
        assert_eq!(map.get(0), Some(&mut 0));
    }
    assert_eq!(map.get(1), None);
    assert_eq!(map.forgotten as usize + map.young.len() + map.old.len(), 100);
}
