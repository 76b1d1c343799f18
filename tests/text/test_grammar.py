import pytest

from paralab.text.grammar import Traits


def fault(source, output):
    old, new = Traits(source), Traits(output)
    return old.new_fault(new) or old.change(new)


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("Is the shop open?", "The shop is open.", "no longer a question"),
        ("where is my card", "My card is here.", "no longer a question"),
        ("The shop is open.", "Is the shop open?", "no longer a statement"),
        ("Cancel my order.", "I cancel my order.", "no longer an order"),
        ("Please reset the router.", "Can the router be reset?", "no longer an order"),
        ("I cancel my order.", "Cancel my order.", "no longer a statement"),
        ("Why did he leave?", "Why does he go?", "tense"),
        ("The card is blocked.", "The card was stopped.", "tense"),
        ("The train arrived at noon.", "The train arrives at midday.", "tense"),
        ("I lost my card.", "I lose my card.", "tense"),
        ("They took the bus.", "They go by bus.", "tense"),
        ("It will rain.", "It is raining.", "tense"),
        ("How do I learn Go?", "How do you learn Go?", "person"),
        ("She likes tea.", "He enjoys tea.", "person"),
        ("What is the best book on tea?", "Which are the best books on tea?", "plural"),
        ("Can dogs swim?", "Can dogs swim? Is it possible?", "one more question"),
        ("What are the causes?", "What are some of the causes?", "all and some"),
        ("It is one of the oldest.", "It is the most ancient.", "all and some"),
        ("Which is the best tea?", "Which is a good tea?", "superlative"),
        ("I have an apple.", "I have a apple.", "wrong article"),
        ("It is a fruit.", "It is a apple.", "wrong article"),
        ("Get an MBA.", "Earn a MBA.", "wrong article"),
        ("What is the border?", "What is the the frontier?", "twice"),
        ("What is the border?", "Where is the?", "no noun"),
    ],
)
def test_faults(source, output, expected):
    assert expected in fault(source, output)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("How do I learn Go?", "What is the best way to learn Go?"),
        ("What is the best way to learn Go?", "How should I learn Go?"),
        ("What are the best teas?", "What are the top teas?"),
        ("Which is the cheapest tea?", "Which tea costs least?"),
        ("What are some good teas?", "What are some of the good teas?"),
        ("What is tea? Who grows it?", "What does tea mean? By whom is it grown?"),
        ("Which of the cars is yours?", "Which one of the cars is yours?"),
        ("What are good ways to learn the piano?", "What are some of the good ways to learn it?"),
        ("What are the best ways to learn Go?", "How can I learn Go?"),
        ("For the most part, it works.", "It mostly works."),
        ("I am not in the least tired.", "I am not tired at all."),
        ("What are the most common causes of fog?", "What usually causes fog?"),
        ("What is tea and who grows it?", "What is tea? Who grows it?"),
        ("how to learn go", "How can I learn go?"),
        ("Who invented the radio?", "Who was the inventor of the radio?"),
        ("Why did he leave?", "What made him go?"),
        ("I bought a car.", "I have purchased a car."),
        ("It will rain.", "It is going to rain."),
        ("If it rains, take a coat.", "Take a coat if it rains."),
        ("Book a table for two.", "Please reserve a table for two."),
        ("Book sales are up.", "Sales of books have risen."),
        ("Water boils when hot.", "When hot, water boils."),
        ("Why does water boil?", "What is the reason that water boils?"),
        ("If I were rich, what could I buy?", "What could I buy if I became rich?"),
        ("Is the US big?", "Is the US large, in your view?"),
        ("Is vitamin A in eggs?", "Do eggs have vitamin A inside?"),
        ("I have a apple.", "I own a apple."),
        ("Do not use it in a bath.", "In a bath, do not use it."),
        ("I will call if it rains.", "Should it rain, I will call."),
        ("It is clear, though weak.", "While the thing is weak, it is clear."),
        ("A man riding a horse.", "A man on horseback."),
    ],
)
def test_sound_rewordings_pass(source, output):
    assert fault(source, output) is None
