# Families of question frames, written by a language model. The frames of a family ask the same
# thing, and no frame is in two families. $1 and $2 take topics of the named types (topics.yaml).

- topic_types: [task]
  frames:
    - How do I $1?
    - How can I $1?
    - What is the best way to $1?
    - What should I do to $1?

- topic_types: [task]
  frames:
    - How long does it take to $1?
    - How much time do I need to $1?
    - How much time is needed to $1?

- topic_types: [task]
  frames:
    - Is it hard to $1?
    - How difficult is it to $1?
    - Would it be tough to $1?

- topic_types: [task]
  frames:
    - Should I $1?
    - Is it a good idea to $1?
    - Would you advise me to $1?

- topic_types: [concept]
  frames:
    - What is $1?
    - What is meant by $1?
    - Can someone explain what $1 is?
    - How would you define $1?

- topic_types: [concept]
  frames:
    - Why is $1 important?
    - Why does $1 matter?
    - What is the importance of $1?
    - What makes $1 so important?

- topic_types: [concept]
  frames:
    - Which is the best book on $1?
    - What are some good books about $1?
    - Which books should I read to understand $1?
    - Can you recommend a book on $1?

- topic_types: [concept, product]
  frames:
    - What is the difference between $1 and $2?
    - How does $1 differ from $2?
    - How is $1 different from $2?
    - What distinguishes $1 from $2?

- topic_types: [product]
  frames:
    - Where can I buy $1?
    - What is a good place to buy $1?
    - Which stores sell $1?
    - Where should I shop for $1?

- topic_types: [product]
  frames:
    - How much does $1 cost?
    - What is the price of $1?
    - How much would I have to pay for $1?
    - How expensive is $1?

- topic_types: [product]
  frames:
    - Is it worth buying $1?
    - Is $1 worth the money?
    - Would $1 be a good purchase?

- topic_types: [product]
  frames:
    - Which is better, $1 or $2?
    - Is $1 better than $2?
    - Which one should I choose, $1 or $2?

- topic_types: [place]
  frames:
    - When is the best time to visit $1?
    - When should I go to $1?
    - Which season is best for a trip to $1?
    - What time of year should I visit $1?

- topic_types: [place]
  frames:
    - What are the best things to do in $1?
    - What should a tourist do in $1?
    - What are some must-do activities in $1?

- topic_types: [place]
  frames:
    - Is it safe to travel to $1?
    - How safe is $1 for tourists?
    - Is $1 a safe place to visit?

- topic_types: [place]
  frames:
    - What is it like to live in $1?
    - How is life in $1?
    - What does living in $1 feel like?

- topic_types: [place]
  frames:
    - Why is $1 famous?
    - What is $1 known for?
    - What makes $1 famous?
    - Why is $1 so well known?

- topic_types: [place]
  frames:
    - How far is $1 from $2?
    - What is the distance between $1 and $2?
    - How many miles is it from $2 to $1?
    - How far apart are $1 and $2?
